/* An account's figures in the JSON report. Unless `scanned`, what leaked is left out, not zero. */
#ifndef REPORT_JSON_ACCOUNT_H
#define REPORT_JSON_ACCOUNT_H

#include "profile/profile.h"

#include <jansson.h>

struct json_field {
    const char *name;
    uint64_t value;
    bool unknown;
};

enum { JSON_ACCOUNT_FIELDS = 9 };

/* Returns how many there are. */
size_t json_account_fields(const struct profile *profile, const struct account *account,
                           bool scanned, struct json_field fields[JSON_ACCOUNT_FIELDS]);

json_t *json_account(const struct profile *profile, const struct account *account, bool scanned);

/* How far the figures of a recording with this sample interval may be off. */
json_t *json_errors(uint64_t interval, const struct account *account);

#endif

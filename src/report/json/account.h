/* An account's figures in the JSON report. What was not measured is left out, not zero. */
#ifndef REPORT_JSON_ACCOUNT_H
#define REPORT_JSON_ACCOUNT_H

#include "profile/selection.h"

#include <jansson.h>

struct json_evidence {
    bool has[NEEDS_SCAN + 1];
};

/* What a selection knows of accounts in that space. */
struct json_evidence json_evidence_of(const struct selection *selection, enum space space,
                                      bool scanned);

/* The counts that only a window lacks are always there, if only as null. */
static inline bool json_has_field(const struct json_evidence *evidence, size_t field)
{
    enum evidence needed = account_fields[field].needs;
    return needed == NEEDS_WHOLE_RUN ||
           evidence->has[needed == NEEDS_ALL_CALLS ? NEEDS_CALLS : needed];
}

json_t *json_account(struct json_evidence evidence, const struct account *account);

/* How far the figures of a recording with this sample interval may be off. */
json_t *json_errors(uint64_t interval, const struct account *account);

#endif

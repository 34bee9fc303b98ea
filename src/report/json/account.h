/* An account's figures in the JSON report. Unless `scanned`, what leaked is left out, not zero. */
#ifndef REPORT_JSON_ACCOUNT_H
#define REPORT_JSON_ACCOUNT_H

#include "profile/selection.h"

#include <jansson.h>

json_t *json_account(const struct selection *selection, const struct account *account,
                     bool scanned);

/* How far the figures of a recording with this sample interval may be off. */
json_t *json_errors(uint64_t interval, const struct account *account);

#endif

#include "report/json/account.h"

#include "profile/estimate.h"
#include "report/json/values.h"

#include <string.h>

enum { LEAK_FIELDS = 2 };

size_t json_account_fields(const struct profile *profile, const struct account *account,
                           bool scanned, struct json_field fields[JSON_ACCOUNT_FIELDS])
{
    bool narrowed = profile->window.to_ns != 0;
    const struct json_field all[JSON_ACCOUNT_FIELDS] = {
        {"allocations", account->allocations, false},    {"allocated", account->allocated, false},
        {"temporary", account->temporary, false},        {"live", account->live, false},
        {"live_blocks", account->live_blocks, narrowed}, {"peak", account->peak, false},
        {"peak_blocks", account->peak_blocks, narrowed}, {"leaked", account->leaked, false},
        {"leaked_blocks", account->leaked_blocks, false}};
    memcpy(fields, all, sizeof all);
    return scanned ? JSON_ACCOUNT_FIELDS : JSON_ACCOUNT_FIELDS - LEAK_FIELDS;
}

json_t *json_account(const struct profile *profile, const struct account *account, bool scanned)
{
    struct json_field fields[JSON_ACCOUNT_FIELDS];
    json_t *value = json_object();
    for (size_t i = 0, count = json_account_fields(profile, account, scanned, fields); i < count;
         i++)
        json_object_set_new(value, fields[i].name,
                            fields[i].unknown ? json_null() : json_count(fields[i].value));
    return value;
}

json_t *json_errors(uint64_t interval, const struct account *account)
{
    return json_pack("{so so so}", "allocated",
                     json_count(estimate_error(interval, account->allocated)), "live",
                     json_count(estimate_error(interval, account->live)), "peak",
                     json_count(estimate_error(interval, account->peak)));
}

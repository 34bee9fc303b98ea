#include "report/json/account.h"

#include "profile/estimate.h"
#include "report/json/values.h"

json_t *json_account(const struct selection *selection, const struct account *account, bool scanned)
{
    json_t *value = json_object();
    for (size_t i = 0; i < ACCOUNT_FIELDS; i++)
        if (scanned || account_fields[i].needs != NEEDS_SCAN)
            json_object_set_new(value, account_fields[i].name,
                                selection_knows(selection, account_fields[i].needs)
                                    ? json_count(account_values(account)[i])
                                    : json_null());
    return value;
}

json_t *json_errors(uint64_t interval, const struct account *account)
{
    return json_pack("{so so so}", "allocated",
                     json_count(estimate_error(interval, account->allocated)), "live",
                     json_count(estimate_error(interval, account->live)), "peak",
                     json_count(estimate_error(interval, account->peak)));
}

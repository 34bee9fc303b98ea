#include "report/json/account.h"

#include "profile/estimate.h"
#include "report/json/values.h"

struct json_evidence json_evidence_of(const struct selection *selection, enum space space,
                                      bool scanned)
{
    struct selection view = *selection;
    view.space = space;
    struct json_evidence evidence;
    for (size_t needed = 0; needed < G_N_ELEMENTS(evidence.has); needed++)
        evidence.has[needed] = needed == NEEDS_SCAN ? scanned : selection_knows(&view, needed);
    return evidence;
}

json_t *json_account(struct json_evidence evidence, const struct account *account)
{
    json_t *value = json_object();
    for (size_t i = 0; i < ACCOUNT_FIELDS; i++)
        if (json_has_field(&evidence, i))
            json_object_set_new(value, account_fields[i].name,
                                evidence.has[account_fields[i].needs]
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

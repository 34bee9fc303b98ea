#include "report/html/leaks.h"

#include "profile/leaks.h"
#include "report/json/values.h"

/* Past this many, a holder is shown only if it retains one part in as many of all reachable. */
enum { MANY_HOLDERS = 10000 };

static uint32_t site_place(struct html_stacks *stacks, struct site_id id)
{
    if (!id.index)
        return 0;
    const struct site *site = profile_site(stacks->paths->profile, id);
    return html_stacks_place(stacks, headings_find(&stacks->paths->headings, site).place);
}

static json_t *leak_list(struct html_stacks *stacks, const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection->profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(selection->profile, i);
        if (!leak->suppression &&
            selection_has_site(selection, profile_site(selection->profile, leak->site)))
            json_array_append_new(
                list, json_pack("{so so so}", "site", json_count(site_place(stacks, leak->site)),
                                "through", json_count(site_place(stacks, leak->through)), "amount",
                                json_amount(leak->amount)));
    }
    return list;
}

static json_t *possible_hold_list(struct html_stacks *stacks, const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection->profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(selection->profile, i);
        if (selection_has_site(selection, profile_site(selection->profile, hold->site)))
            json_array_append_new(list, json_pack("{so ss so}", "site",
                                                  json_count(site_place(stacks, hold->site)),
                                                  "reason", possible_reason_names[hold->reason],
                                                  "amount", json_amount(hold->amount)));
    }
    return list;
}

static json_t *holder_list(struct html_stacks *stacks, const struct selection *selection,
                           const uint32_t *rows, uint64_t reachable)
{
    uint64_t least = selection->profile->holders->len > MANY_HOLDERS ? reachable / MANY_HOLDERS : 0;
    json_t *list = json_array();
    for (uint32_t id = 1; id < selection->profile->holders->len; id++) {
        const struct holder *holder = profile_holder(selection->profile, id);
        if (!selection_has_process(selection, holder->process) || holder->retained.bytes < least)
            continue;
        uint32_t row = rows[holder->site.index];
        json_array_append_new(
            list,
            json_pack("{so so so so ss sb so so so so so so}", "id", json_count(id), "row",
                      row ? json_count(row - 1) : json_null(), "parent", json_count(holder->parent),
                      "process", json_count(holder->process.index), "kind",
                      holder_kind_names[holder->kind], "shared", holder->shared, "site",
                      json_count(site_place(stacks, holder->site)), "name", json_text(holder->name),
                      "file", json_text(holder->file ? holder->file : holder->module), "line",
                      json_count(holder->line), "own", json_amount(holder->own), "retained",
                      json_amount(holder->retained)));
    }
    return list;
}

json_t *html_leaks(struct html_stacks *finished, const struct selection *selection,
                   const uint32_t *rows)
{
    struct leak_totals totals = leaks_total(selection);
    json_t *leaks = leak_list(finished, selection);
    return json_pack("{so so so so so so so so}", "direct", json_amount(totals.direct), "indirect",
                     json_amount(totals.indirect), "suppressed", json_amount(totals.suppressed),
                     "reachable", json_amount(totals.reachable), "possibly_held",
                     json_amount(totals.possibly_held), "leaks", leaks, "possible_holds",
                     possible_hold_list(finished, selection), "holders",
                     holder_list(finished, selection, rows, totals.reachable.bytes));
}

#include "report/html/leaks.h"

#include "analysis/cycles.h"
#include "profile/leaks.h"
#include "report/html/types.h"
#include "report/json/values.h"

/* Past this many, a holder is shown only if it retains one part in as many of all reachable. */
enum { MANY_HOLDERS = 10000 };

static json_t *leak_list(struct html_stacks *stacks, const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection->profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(selection->profile, i);
        if (!leak->suppression &&
            selection_has_site(selection, profile_site(selection->profile, leak->site)))
            json_array_append_new(
                list,
                json_pack("{so so so}", "site", json_count(html_stacks_site(stacks, leak->site)),
                          "through", json_count(html_stacks_site(stacks, leak->through)), "amount",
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
                                                  json_count(html_stacks_site(stacks, hold->site)),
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
            json_pack("{so so so so ss sb so so so so so so so so}", "id", json_count(id), "row",
                      row ? json_count(row - 1) : json_null(), "parent", json_count(holder->parent),
                      "process", json_count(holder->process.index), "kind",
                      holder_kind_names[holder->kind], "shared", holder->shared, "site",
                      json_count(html_stacks_site(stacks, holder->site)), "name",
                      json_text(holder->name), "file",
                      json_text(holder->file ? holder->file : holder->module), "line",
                      json_count(holder->line), "type", html_type(holder->type), "member",
                      json_text(holder->member), "own", json_amount(holder->own), "retained",
                      json_amount(holder->retained)));
    }
    return list;
}

static json_t *cycle_list(struct html_stacks *stacks, const struct selection *selection)
{
    json_t *list = json_array();
    g_autoptr(GArray) cycles = cycles_list(selection, &stacks->paths->headings);
    for (guint i = 0; i < cycles->len; i++) {
        struct cycle cycle = g_array_index(cycles, struct cycle, i);
        const struct loop_step *steps = cycle.steps;
        json_t *loop = json_array();
        for (uint32_t j = 0; j < cycle.length; j++)
            json_array_append_new(
                loop,
                json_pack("{so so so}", "site", json_count(html_stacks_site(stacks, steps[j].site)),
                          "type", html_type(steps[j].type), "member", json_text(steps[j].member)));
        json_array_append_new(list, json_pack("{so sb so}", "site",
                                              json_count(html_stacks_site(stacks, steps->loop)),
                                              "doubtful", steps->is_doubtful, "steps", loop));
    }
    return list;
}

json_t *html_leaks(struct html_stacks *finished, const struct selection *selection,
                   const uint32_t *rows)
{
    struct leak_totals totals = leaks_total(selection);
    json_t *leaks = leak_list(finished, selection);
    return json_pack("{so so so so so so so so so so so}", "direct", json_amount(totals.direct),
                     "indirect", json_amount(totals.indirect), "suppressed",
                     json_amount(totals.suppressed), "reachable", json_amount(totals.reachable),
                     "possibly_held", json_amount(totals.possibly_held), "leaks", leaks,
                     "possible_holds", possible_hold_list(finished, selection), "holders",
                     holder_list(finished, selection, rows, totals.reachable.bytes), "cycles",
                     cycle_list(finished, selection), "types", html_types(selection, finished),
                     "site_types", html_site_types(selection, finished, rows));
}

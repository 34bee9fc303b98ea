#include "report/html/leaks.h"

#include "profile/leaks.h"
#include "report/json/values.h"

/* A holder is shown if it retains at least one part in this many of all that is reachable. */
enum { SMALLEST_HOLDER_SHARE = 10000 };

static uint32_t site_place(struct html_stacks *stacks, struct site_id id)
{
    if (!id.index)
        return 0;
    const struct site *site = profile_site(stacks->paths->profile, id);
    return html_stacks_place(stacks, headings_find(&stacks->paths->headings, site).place);
}

struct leak_group {
    uint32_t site, through;
    struct amount amount;
};

static json_t *leak_list(struct html_stacks *stacks, const struct selection *selection)
{
    g_autoptr(GHashTable) by_sites = g_hash_table_new(paths_hash_ids, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 1; i < selection->profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(selection->profile, i);
        if (leak->suppression ||
            !selection_has_site(selection, profile_site(selection->profile, leak->site)))
            continue;
        uint32_t site = site_place(stacks, leak->site);
        uint32_t through = site_place(stacks, leak->through);
        gpointer key = GSIZE_TO_POINTER((uint64_t)site << 32 | through);
        struct leak_group *group = g_hash_table_lookup(by_sites, key);
        if (!group) {
            group = g_new(struct leak_group, 1);
            *group = (struct leak_group){.site = site, .through = through};
            g_hash_table_insert(by_sites, key, group);
            g_ptr_array_add(groups, group);
        }
        amount_add(&group->amount, leak->amount);
    }

    json_t *list = json_array();
    for (uint32_t i = 0; i < groups->len; i++) {
        const struct leak_group *group = groups->pdata[i];
        json_array_append_new(list, json_pack("{so so so}", "site", json_count(group->site),
                                              "through", json_count(group->through), "amount",
                                              json_amount(group->amount)));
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
                           uint64_t reachable)
{
    json_t *list = json_array();
    for (uint32_t id = 1; id < selection->profile->holders->len; id++) {
        const struct holder *holder = profile_holder(selection->profile, id);
        if (!selection_has_process(selection, holder->process) ||
            holder->retained.bytes < reachable / SMALLEST_HOLDER_SHARE)
            continue;
        json_array_append_new(
            list,
            json_pack("{so so so ss sb so so so so so so}", "id", json_count(id), "parent",
                      json_count(holder->parent), "process", json_count(holder->process.index),
                      "kind", holder_kind_names[holder->kind], "shared", holder->shared, "site",
                      json_count(site_place(stacks, holder->site)), "name", json_text(holder->name),
                      "file", json_text(holder->file ? holder->file : holder->module), "line",
                      json_count(holder->line), "own", json_amount(holder->own), "retained",
                      json_amount(holder->retained)));
    }
    return list;
}

json_t *html_leaks(struct html_stacks *finished, const struct selection *selection)
{
    struct leak_totals totals = leaks_total(selection);
    json_t *leaks = leak_list(finished, selection);
    return json_pack("{so so so so so so so so}", "direct", json_amount(totals.direct), "indirect",
                     json_amount(totals.indirect), "suppressed", json_amount(totals.suppressed),
                     "reachable", json_amount(totals.reachable), "possibly_held",
                     json_amount(totals.possibly_held), "leaks", leaks, "possible_holds",
                     possible_hold_list(finished, selection), "holders",
                     holder_list(finished, selection, totals.reachable.bytes));
}

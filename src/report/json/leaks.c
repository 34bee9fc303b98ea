#include "report/json/leaks.h"

#include "analysis/cycles.h"
#include "profile/leaks.h"
#include "report/json/places.h"
#include "report/json/values.h"

static json_t *gaps_value(uint32_t gaps)
{
    static const char *const names[] = {"thread", "attached", "sampled",
                                        "paused", "losses",   "uncleared"};
    json_t *list = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (gaps >> i & 1)
            json_array_append_new(list, json_string(names[i]));
    return list;
}

static json_t *scans_value(const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection->profile->scans->len; i++) {
        const struct scan *scan = profile_scan(selection->profile, i);
        if (selection_has_process(selection, scan->process))
            json_array_append_new(list, json_pack("{so so sb so so}", "process",
                                                  json_count(scan->process.index), "elapsed_ns",
                                                  json_count(scan->elapsed_ns), "at_exit",
                                                  scan->at_exit, "gaps", gaps_value(scan->gaps),
                                                  "reachable", json_amount(scan->reachable)));
    }
    return list;
}

static json_t *suppressions_value(const struct selection *selection)
{
    json_t *list = json_array();
    g_autoptr(GArray) uses = leaks_by_suppression(selection);
    for (guint i = 0; i < uses->len; i++) {
        const struct leak *use = &g_array_index(uses, struct leak, i);
        json_t *value = json_amount(use->amount);
        json_object_set_new(value, "pattern", json_text(use->suppression));
        json_array_append_new(list, value);
    }
    return list;
}

static json_t *holder_value(struct paths *paths, uint32_t id)
{
    struct holder holder = *profile_holder(paths->profile, id);
    if (holder.kind == HOLDER_BLOCKS) {
        const struct place *place =
            headings_find(&paths->headings, profile_site(paths->profile, holder.site)).place;
        holder.name = place->name;
        holder.module = profile_module(paths->profile, place->module)->path;
        holder.file = place->file;
        holder.line = place->line;
    }
    return json_pack("{so so so ss sb so so so so so so so so}", "id", json_count(id), "parent",
                     json_count_or_null(holder.parent), "process", json_count(holder.process.index),
                     "kind", holder_kind_names[holder.kind], "shared", holder.shared, "name",
                     json_text(holder.name), "module", json_text(holder.module), "file",
                     json_text(holder.file), "line", json_count_or_null(holder.line), "type",
                     json_text(holder.type), "member", json_text(holder.member), "own",
                     json_amount(holder.own), "retained", json_amount(holder.retained));
}

static json_t *possible_holds_value(const struct selection *selection, struct paths *paths)
{
    const struct profile *profile = selection->profile;
    struct selection heap = *selection;
    heap.space = SPACE_HEAP;
    json_t *list = json_array();
    for (uint32_t i = 1; i < profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(profile, i);
        const struct site *site = profile_site(profile, hold->site);
        if (!selection_has_site(&heap, site))
            continue;
        const struct place *place = headings_find(&paths->headings, site).place;
        json_t *value =
            json_pack("{so ss so so so so}", "process", json_count(site->process.index), "reason",
                      possible_reason_names[hold->reason], "name", json_text(place->name), "module",
                      json_text(profile_module(profile, place->module)->path), "file",
                      json_text(place->file), "line", json_count_or_null(place->line));
        json_object_update_new(value, json_amount(hold->amount));
        json_array_append_new(list, value);
    }
    return list;
}

static json_t *cycles_value(const struct selection *selection, struct paths *paths)
{
    const struct profile *profile = selection->profile;
    json_t *list = json_array();
    g_autoptr(GArray) cycles = cycles_list(selection, &paths->headings);
    for (guint i = 0; i < cycles->len; i++) {
        struct cycle cycle = g_array_index(cycles, struct cycle, i);
        const struct loop_step *steps = cycle.steps;
        json_t *loop = json_array();
        for (uint32_t j = 0; j < cycle.length; j++) {
            const struct site *site = profile_site(profile, steps[j].site);
            json_t *step = json_place(profile, headings_find(&paths->headings, site).place);
            json_object_set_new(step, "type", json_text(steps[j].type));
            json_object_set_new(step, "member", json_text(steps[j].member));
            json_array_append_new(loop, step);
        }
        struct process_id process = profile_site(profile, steps->loop)->process;
        json_array_append_new(list, json_pack("{so sb so}", "process", json_count(process.index),
                                              "doubtful", steps->is_doubtful, "steps", loop));
    }
    return list;
}

json_t *json_leaks_value(const struct selection *selection, struct paths *paths)
{
    struct leak_totals totals = leaks_total(selection);
    json_t *holders = json_array();
    for (uint32_t id = 1; id < selection->profile->holders->len; id++)
        if (selection_has_process(selection, profile_holder(selection->profile, id)->process))
            json_array_append_new(holders, holder_value(paths, id));
    return json_pack(
        "{sb so so so so so so so so so so so}", "complete", totals.coverage == COVERAGE_FULL,
        "unscanned_processes", json_count(totals.unscanned), "direct", json_amount(totals.direct),
        "indirect", json_amount(totals.indirect), "suppressed", json_amount(totals.suppressed),
        "possibly_held", json_amount(totals.possibly_held), "reachable",
        json_amount(totals.reachable), "suppressions", suppressions_value(selection), "scans",
        scans_value(selection), "possibly_held_sites", possible_holds_value(selection, paths),
        "cycles", cycles_value(selection, paths), "holders", holders);
}

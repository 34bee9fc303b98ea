#include "report/json/json.h"

#include "analysis/annotations.h"
#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "profile/allocators.h"
#include "profile/estimate.h"
#include "profile/resident.h"
#include "profile/ticks.h"
#include "profile/waste.h"
#include "report/json/account.h"
#include "report/json/entries.h"
#include "report/json/leaks.h"
#include "report/json/log.h"
#include "report/json/places.h"
#include "report/json/types.h"
#include "report/json/values.h"
#include "report/json/waste.h"
#include "report/scope.h"

enum { JSON_VERSION = 1 };

static json_t *sampling_value(uint64_t interval, const struct account *totals)
{
    if (!interval)
        return json_null();
    return json_pack("{so si so}", "interval", json_count(interval), "confidence_percent",
                     ESTIMATE_CONFIDENCE_PERCENT, "error", json_errors(interval, totals));
}

static json_t *note_list(const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection_notes(selection)->len; i++) {
        const struct note *note = &g_array_index(selection_notes(selection), struct note, i);
        json_array_append_new(list, json_pack("{so sb so}", "process",
                                              json_count_or_null(note->process.index), "partial",
                                              note->partial, "text", json_text(note->text)));
    }
    return list;
}

static json_t *allocator_list(const struct process *process)
{
    json_t *list = json_array();
    g_autoptr(GArray) allocators = process_allocators(process);
    for (guint i = 0; i < allocators->len; i++) {
        const struct allocator *allocator = &g_array_index(allocators, struct allocator, i);
        json_array_append_new(list,
                              json_pack("{so so sb sb}", "name", json_text(allocator->name),
                                        "module", json_text(allocator->module), "built_in",
                                        allocator->is_built_in, "malloc", allocator->is_malloc));
    }
    return list;
}

/* Mappings and pools have the same figures. */
static json_t *other_account(const struct selection *selection, const struct account *account)
{
    return json_account(json_evidence_of(selection, SPACE_MAPPED, false), account);
}

static json_t *process_value(const struct findings *findings, struct process_id id,
                             struct json_evidence heap)
{
    const struct selection *selection = findings->selection;
    static const char *const origins[] = {"started", "forked", "exec"};
    static const char *const endings[] = {"unknown", "running", "exited", "killed", "replaced"};
    const struct process *process = profile_process(selection->profile, id);
    g_autofree char *name = process_name(process);
    json_t *code = json_count(process->ending_code);
    json_t *value = json_pack(
        "{so so so ss so so so so ss sO? sO? so so so so so so so}", "id", json_count(id.index),
        "parent", json_count_or_null(process->parent.index), "pid", json_count(process->pid),
        "origin", origins[process->origin], "name", json_text(name), "command",
        json_text(process->command), "executable", json_text(process->executable), "allocator",
        json_text(process->allocator), "ending", endings[process->ending], "exit_status",
        process->ending == ENDING_EXITED ? code : NULL, "signal",
        process->ending == ENDING_KILLED ? code : NULL, "start_ns", json_count(process->start_ns),
        "end_ns", json_count_or_null(process->end_ns), "peak_ns",
        json_count_or_null(selection_peak_ns(selection, id)), "peak_margin",
        json_count(selection_peak_margin(selection, id)), "threads", json_count(process->threads),
        "totals", json_account(heap, &findings->totals[SPACE_HEAP].by_process[id.index]), "mapped",
        other_account(selection, &findings->totals[SPACE_MAPPED].by_process[id.index]));
    json_decref(code);
    json_object_set_new(value, "allocators", allocator_list(process));
    json_object_set_new(value, "summed", json_count_or_null(process->summed));
    json_object_set_new(value, "title", json_text(process->title));
    json_object_set_new(value, "attached", json_boolean(process->attached));
    if (process->inspected)
        json_object_set_new(value, "inspection",
                            json_pack("{so so}", "free", json_count(process->free_heap), "held_ns",
                                      json_count_or_null(process->held_ns)));
    json_object_set_new(value, "paused", json_boolean(process->skipped));
    return value;
}

static json_t *process_list(const struct findings *findings)
{
    const struct selection *selection = findings->selection;
    struct json_evidence all = json_evidence_of(selection, SPACE_HEAP, false);
    g_autofree const struct page_census **censuses =
        waste_worst_censuses(selection->profile, METRIC_PINNED);
    json_t *list = json_array();
    for (struct process_id id = {1}; id.index < selection->profile->processes->len; id.index++) {
        struct json_evidence own = all;
        own.has[NEEDS_PAGES] &= censuses[id.index] != NULL;
        own.has[NEEDS_PINNING] &= censuses[id.index] && censuses[id.index]->knows_pinned;
        if (selection_has_process(selection, id))
            json_array_append_new(list, process_value(findings, id, own));
    }
    return list;
}

static json_t *module_list(const struct selection *selection)
{
    static const char *const states[] = {"untried",  "missing",   "mismatched",
                                         "stripped", "functions", "lines"};
    json_t *list = json_array();
    for (struct module_id id = {1}; id.index < selection->profile->modules->len; id.index++) {
        const struct module *module = profile_module(selection->profile, id);
        json_array_append_new(list, json_pack("{so so ss}", "path", json_text(module->path),
                                              "build_id", json_text(module->build_id), "symbols",
                                              states[module->symbols]));
    }
    return list;
}

static json_t *tick_list(const struct selection *selection)
{
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection_ticks(selection)->len; i++) {
        const struct tick *tick = selection_tick(selection, i);
        json_array_append_new(
            list,
            json_pack("{so so so so so so}", "elapsed_ns", json_count(tick->elapsed_ns), "heap",
                      json_count(tick->heap), "heap_high", json_count(tick->heap_high), "mapped",
                      json_count(tick->mapped), "resident", json_count(tick->resident),
                      "allocations", json_count(tick->allocations)));
    }
    return list;
}

static json_t *pool_list(const struct findings *findings)
{
    const struct totals *totals = &findings->totals[SPACE_POOLED];
    g_autoptr(GArray) pools = annotations_pools(findings->selection, totals->largest);
    json_t *list = json_array();
    for (guint i = 0; i < pools->len; i++) {
        const struct pool *pool = &g_array_index(pools, struct pool, i);
        json_t *value = json_pack("{so}", "name", json_text(pool->name));
        json_object_update_new(value, other_account(findings->selection, &pool->account));
        json_array_append_new(list, value);
    }
    return list;
}

static json_t *mark_list(const struct selection *selection)
{
    g_autoptr(GArray) marks = annotations_marks(selection);
    json_t *list = json_array();
    for (guint i = 0; i < marks->len; i++) {
        const struct mark *mark = &g_array_index(marks, struct mark, i);
        json_array_append_new(list, json_pack("{so so so so}", "name", json_text(mark->name),
                                              "process", json_count(mark->process.index),
                                              "elapsed_ns", json_count(mark->elapsed_ns), "live",
                                              json_count(mark->live)));
    }
    return list;
}

static json_t *measurement_value(const struct resident *resident)
{
    json_t *parts = json_object();
    for (int part = 0; part < RESIDENT_PARTS; part++)
        json_object_set_new(parts, resident_part_names[part], json_count(resident->parts[part]));
    return json_pack("{so sb so so sb so}", "elapsed_ns", json_count(resident->elapsed_ns),
                     "at_exit", resident->at_exit, "total", json_count(resident_total(resident)),
                     "live", json_count(resident->live), "has_unrecorded_blocks",
                     resident->has_unbooked, "parts", parts);
}

static json_t *resident_value(const struct selection *selection)
{
    struct resident_pair pair = resident_of_largest(selection);
    if (!pair.peak)
        return json_null();
    return json_pack("{so so so so so}", "process", json_count(pair.peak->process.index),
                     "high_water", json_count(resident_highest(selection, pair)), "peak",
                     measurement_value(pair.peak), "end", measurement_value(pair.end), "remedy",
                     json_text(resident_advice(selection->profile, pair)));
}

json_t *json_finding(const struct profile *profile, const struct finding *finding)
{
    g_autofree char *sentence = g_strjoinv(", ", (char **)finding->phrases);
    return json_pack("{ss sb so so so so so}", "kind", finding_kind_names[finding->kind], "warning",
                     finding->warning, "text", json_text(sentence), "remedy",
                     json_text(finding->remedy), "value", json_count(finding->value), "site",
                     finding->place ? json_place(profile, finding->place) : json_null(),
                     "site_value", json_count_or_null(finding->place_value));
}

json_t *json_grower(const struct report_options *options, struct paths *paths,
                    const struct grower *grower)
{
    static const char *const spaces[] = {
        [SPACE_HEAP] = "heap", [SPACE_MAPPED] = "mapped", [SPACE_POOLED] = "pool"};
    const struct profile *profile = options->selection.profile;
    const struct trend *trend = &grower->trend;
    bool timed = !ticks_are_calls(profile);
    json_t *value = json_place(profile, grower->entry.place);
    json_object_update_new(
        value,
        json_pack("{so ss so so? so? so? so so so sb sb so so so sb}", "via",
                  json_text(grower->entry.heading.via), "space", spaces[grower->space], "gain",
                  json_count(trend->gain), "bytes_per_second",
                  timed ? json_real(trend_rate(trend)) : NULL, "since_ns",
                  timed ? json_count(trend->since_ns) : NULL, "until_ns",
                  timed ? json_count(trend->until_ns) : NULL, "ticks", json_count(trend->ticks),
                  "rises", json_count(trend->rises), "reached", json_count(trend->reached), "freed",
                  trend->freed, "stopped", trend->stopped, "stack",
                  json_stack(paths, paths_find(paths, &grower->entry.heading), options->depth),
                  "process",
                  json_count(profile_site(profile, grower->entry.heaviest)->process.index),
                  "processes", json_count(grower->processes), "summed", grower->summed));
    return value;
}

json_t *json_facts(const struct findings *findings)
{
    const struct selection *selection = findings->selection;
    const struct profile *profile = selection->profile;
    const struct totals *totals = findings->totals, *heap = &totals[SPACE_HEAP];
    const struct window *window = &selection->window;
    g_autofree char *scope = scope_of_selection(selection);
    const struct {
        const char *name;
        json_t *value;
    } members[] = {
        {"command", json_text(profile->command)},
        {"start_unix_ms", json_count(profile->start_unix_ns / 1000000)},
        {"duration_ns", json_count(profile->duration_ns)},
        {"complete", json_boolean(profile_is_complete(profile))},
        {"scope", json_text(scope)},
        {"space", json_string((const char *[]){"heap", "mapped", "pooled"}[selection->space])},
        {"window", window->to_ns ? json_pack("{so so}", "from_ns", json_count(window->from_ns),
                                             "to_ns", json_count(window->to_ns))
                                 : json_null()},
        {"notes", note_list(selection)},
        {"totals", json_account(json_evidence_of(selection, SPACE_HEAP,
                                                 findings->leaks.coverage != COVERAGE_NONE),
                                &heap->all)},
        {"sampling", sampling_value(profile->sample_interval, &heap->all)},
        {"mapped", other_account(selection, &totals[SPACE_MAPPED].all)},
        {"peak_process", json_count_or_null(heap->largest.index)},
        {"peak_margin", json_count(selection_peak_margin(selection, heap->largest))},
        {"timeline_peak", json_count(totals_timeline_peak(selection, SPACE_HEAP))},
        {"resident", resident_value(selection)},
        {"page_censuses", json_page_censuses(selection)},
        {"processes", process_list(findings)},
        {"modules", module_list(selection)},
        {"timeline", tick_list(selection)},
        {"marks", mark_list(selection)},
        {"pooled", other_account(selection, &totals[SPACE_POOLED].all)},
        {"pools", pool_list(findings)},
    };
    json_t *facts = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(facts, members[i].name, members[i].value);
    if (profile->log)
        json_object_set_new(facts, "log", json_log_value(selection));
    return facts;
}

static json_t *grower_list(const struct report_options *options, struct paths *paths,
                           const GArray *growers)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(growers->len, options->top ?: JSON_DEFAULT_ENTRIES); i++)
        json_array_append_new(
            list, json_grower(options, paths, &g_array_index(growers, struct grower, i)));
    return list;
}

void report_json(const struct report_options *options, FILE *out)
{
    const struct selection *selection = &options->selection;
    struct json_stream stream = {.out = out};
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, selection->profile, report_detail(options), options->wrappers);
    CLEANUP(findings_deinit)
    struct findings findings = {selection, &paths, options->filters, .metric = options->metric};
    findings_init(&findings);
    findings_complete(&findings);
    bool scanned = findings.leaks.coverage != COVERAGE_NONE;

    json_t *list = json_array();
    for (guint i = 0; i < findings.list->len; i++)
        json_array_append_new(list, json_finding(selection->profile, findings.list->pdata[i]));
    fprintf(out, "{\n  \"version\": %d", JSON_VERSION);
    json_stream_members(&stream, json_pack("{so}", "findings", list));
    json_stream_members(&stream, json_facts(&findings));
    if (options->by == BY_TYPE)
        json_types_write(&stream, options, &paths);
    else
        json_entries_write(&stream, options, &paths, findings.totals[selection->space].largest,
                           scanned);
    CLEANUP(growth_deinit) struct growth growth = {0};
    growth_init(&growth, &paths, selection, BY_STACK);
    json_stream_members(&stream, json_pack("{so so so*}", "growth",
                                           grower_list(options, &paths, growth.growers), "levelled",
                                           grower_list(options, &paths, growth.levelled), "leaks",
                                           scanned ? json_leaks_value(selection, &paths) : NULL));
    fputs("\n}\n", out);
}

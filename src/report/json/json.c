/* The JSON report, as docs/reports.md describes it. */
#include "analysis/annotations.h"
#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "profile/estimate.h"
#include "profile/leaks.h"
#include "profile/totals.h"
#include "report/json/account.h"
#include "report/json/entries.h"
#include "report/json/leaks.h"
#include "report/json/log.h"
#include "report/json/values.h"
#include "report/report.h"
#include "report/scope.h"
#include "report/text/growth_list.h"
#include "report/text/resident_table.h"

enum { JSON_VERSION = 1 };

struct writer {
    const struct report_options *options;
    const struct profile *profile;
    struct json_stream *stream;
    struct totals totals[SPACE_COUNT];
    struct leak_totals leaks;
};

static json_t *sampling_value(uint64_t interval, const struct account *totals)
{
    if (!interval)
        return json_null();
    return json_pack("{so si so}", "interval", json_count(interval), "confidence_percent",
                     ESTIMATE_CONFIDENCE_PERCENT, "error", json_errors(interval, totals));
}

static void write_totals(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct totals *heap = &writer->totals[SPACE_HEAP];
    json_stream_member(
        writer->stream, "totals",
        json_account(writer->profile, &heap->all, writer->leaks.coverage != COVERAGE_NONE));
    json_stream_member(writer->stream, "sampling",
                       sampling_value(profile->sample_interval, &heap->all));
    json_stream_member(writer->stream, "mapped",
                       json_account(writer->profile, &writer->totals[SPACE_MAPPED].all, false));
    json_stream_member(writer->stream, "peak_process", json_count_or_null(heap->largest.index));
    json_stream_member(writer->stream, "peak_margin",
                       json_count(profile_process(profile, heap->largest)->peak_margin));
    json_stream_member(writer->stream, "timeline_peak",
                       json_count(totals_timeline_peak(profile, SPACE_HEAP)));
}

static void write_notes(struct writer *writer)
{
    json_stream_start_list(writer->stream, "notes");
    for (uint32_t i = 1; i < writer->profile->notes->len; i++) {
        const struct note *note = &g_array_index(writer->profile->notes, struct note, i);
        json_stream_element(writer->stream,
                            json_pack("{so sb so}", "process",
                                      json_count_or_null(note->process.index), "partial",
                                      note->partial, "text", json_text(note->text)));
    }
    json_stream_end_list(writer->stream);
}

static json_t *process_value(const struct writer *writer, struct process_id id)
{
    static const char *const origins[] = {"started", "forked", "exec"};
    static const char *const endings[] = {"unknown", "running", "exited", "killed", "replaced"};
    const struct process *process = profile_process(writer->profile, id);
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
        json_count_or_null(process->peak_ns), "peak_margin", json_count(process->peak_margin),
        "threads", json_count(process->threads), "totals",
        json_account(writer->profile, &writer->totals[SPACE_HEAP].by_process[id.index], false),
        "mapped",
        json_account(writer->profile, &writer->totals[SPACE_MAPPED].by_process[id.index], false));
    json_decref(code);
    json_object_set_new(value, "attached", json_boolean(process->attached));
    json_object_set_new(value, "paused", json_boolean(process->skipped));
    return value;
}

static void write_processes(struct writer *writer)
{
    json_stream_start_list(writer->stream, "processes");
    for (struct process_id id = {1}; id.index < writer->profile->processes->len; id.index++)
        if (selection_has_process(&writer->options->selection, id))
            json_stream_element(writer->stream, process_value(writer, id));
    json_stream_end_list(writer->stream);
}

static void write_modules(struct writer *writer)
{
    static const char *const states[] = {"untried",  "missing",   "mismatched",
                                         "stripped", "functions", "lines"};
    json_stream_start_list(writer->stream, "modules");
    for (struct module_id id = {1}; id.index < writer->profile->modules->len; id.index++) {
        const struct module *module = profile_module(writer->profile, id);
        json_stream_element(writer->stream, json_pack("{so so ss}", "path", json_text(module->path),
                                                      "build_id", json_text(module->build_id),
                                                      "symbols", states[module->symbols]));
    }
    json_stream_end_list(writer->stream);
}

static void write_timeline(struct writer *writer)
{
    json_stream_start_list(writer->stream, "timeline");
    for (uint32_t i = 1; i < writer->profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(writer->profile, i);
        json_stream_element(
            writer->stream,
            json_pack("{so so so so so so}", "elapsed_ns", json_count(tick->elapsed_ns), "heap",
                      json_count(tick->heap), "heap_high", json_count(tick->heap_high), "mapped",
                      json_count(tick->mapped), "resident", json_count(tick->resident),
                      "allocations", json_count(tick->allocations)));
    }
    json_stream_end_list(writer->stream);
}

static void write_pools(struct writer *writer)
{
    const struct totals *totals = &writer->totals[SPACE_POOLED];
    g_autoptr(GArray) pools = annotations_pools(&writer->options->selection, totals->largest);
    json_stream_member(writer->stream, "pooled",
                       json_account(writer->profile, &totals->all, false));
    json_stream_start_list(writer->stream, "pools");
    for (guint i = 0; i < pools->len; i++) {
        const struct pool *pool = &g_array_index(pools, struct pool, i);
        json_t *value = json_pack("{so}", "name", json_text(pool->name));
        json_object_update_new(value, json_account(writer->profile, &pool->account, false));
        json_stream_element(writer->stream, value);
    }
    json_stream_end_list(writer->stream);
}

static void write_marks(struct writer *writer)
{
    g_autoptr(GArray) marks = annotations_marks(&writer->options->selection);
    json_stream_start_list(writer->stream, "marks");
    for (guint i = 0; i < marks->len; i++) {
        const struct mark *mark = &g_array_index(marks, struct mark, i);
        json_stream_element(writer->stream,
                            json_pack("{so so so so}", "name", json_text(mark->name), "process",
                                      json_count(mark->process.index), "elapsed_ns",
                                      json_count(mark->elapsed_ns), "live",
                                      json_count(mark->live)));
    }
    json_stream_end_list(writer->stream);
}

static void write_explanations(struct writer *writer, struct paths *paths)
{
    const struct report_options *options = writer->options;
    struct time_window window = writer->profile->window;
    json_stream_member(writer->stream, "window",
                       window.to_ns ? json_pack("{so so}", "from_ns", json_count(window.from_ns),
                                                "to_ns", json_count(window.to_ns))
                                    : json_null());
    json_t *growers =
        growth_list_json(options, paths, options->top ? options->top : JSON_DEFAULT_ENTRIES);
    json_stream_start_list(writer->stream, "growth");
    for (size_t i = 0; i < json_array_size(growers); i++)
        json_stream_element(writer->stream, json_incref(json_array_get(growers, i)));
    json_stream_end_list(writer->stream);
    json_decref(growers);
    json_stream_member(writer->stream, "resident", resident_table_json(&options->selection));
}

void report_json(const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    struct json_stream stream = {.out = out};
    struct writer writer = {.options = options, .profile = profile, .stream = &stream};
    totals_init(writer.totals, &options->selection);
    writer.leaks = leaks_total(&options->selection);
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, profile, options->full ? DETAIL_FULL : DETAIL_BRIEF, options->wrappers);

    fprintf(out, "{\n  \"version\": %d", JSON_VERSION);
    json_stream_member(&stream, "command", json_text(profile->command));
    json_stream_member(&stream, "start_unix_ms", json_count(profile->start_unix_ns / 1000000));
    json_stream_member(&stream, "duration_ns", json_count(profile->duration_ns));
    json_stream_member(&stream, "complete", json_boolean(profile_is_complete(profile)));
    g_autofree char *scope = scope_of_selection(&options->selection);
    json_stream_member(&stream, "scope", json_text(scope));
    write_notes(&writer);
    write_totals(&writer);
    json_entries_write(&stream, options, &paths, writer.totals[options->selection.space].largest,
                       writer.leaks.coverage != COVERAGE_NONE);
    write_explanations(&writer, &paths);
    if (writer.leaks.coverage != COVERAGE_NONE)
        json_stream_member(&stream, "leaks", json_leaks_value(&options->selection, &paths));
    write_processes(&writer);
    write_modules(&writer);
    write_timeline(&writer);
    write_marks(&writer);
    write_pools(&writer);
    if (profile->log)
        json_stream_member(&stream, "log", json_log_value(&options->selection));
    fputs("\n}\n", out);

    totals_deinit(writer.totals);
}

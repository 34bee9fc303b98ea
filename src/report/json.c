/* The JSON report, as docs/reports.md describes it. Lists are written an element at a time. */
#include "analysis/growth.h"
#include "analysis/patterns.h"
#include "base/cleanup.h"
#include "profile/estimate.h"
#include "profile/leaks.h"
#include "profile/totals.h"
#include "report/json_log.h"
#include "report/report.h"

#include <jansson.h>
#include <stdlib.h>

enum { JSON_VERSION = 1, DEFAULT_ENTRIES = 100 };

struct writer {
    const struct report_options *options;
    const struct profile *profile;
    FILE *out;
    struct totals totals[SPACE_COUNT];
    struct leak_totals leaks;
    struct paths paths;
    GPtrArray *frames; /* Each place as JSON text, by its index. */
    bool list_started;
};

static json_t *text_value(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static json_t *number_value(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, INT64_MAX));
}

static json_t *number_or_null(uint64_t number)
{
    return number ? number_value(number) : json_null();
}

/* Consumes `value`. Escaping all but ASCII keeps terminal controls out of the text. */
static char *encode(json_t *value, size_t flags)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | flags);
    json_decref(value);
    if (!text)
        g_error("out of memory");
    return text;
}

static void write_value(struct writer *writer, json_t *value, size_t flags)
{
    char *text = encode(value, flags);
    fputs(text, writer->out);
    free(text);
}

static void write_member(struct writer *writer, const char *name, json_t *value)
{
    fprintf(writer->out, ",\n  \"%s\": ", name);
    write_value(writer, value, 0);
}

static void start_list(struct writer *writer, const char *name)
{
    fprintf(writer->out, ",\n  \"%s\": [", name);
    writer->list_started = false;
}

static void start_element(struct writer *writer)
{
    fputs(writer->list_started ? ",\n    " : "\n    ", writer->out);
    writer->list_started = true;
}

static void write_element(struct writer *writer, json_t *value)
{
    start_element(writer);
    write_value(writer, value, 0);
}

static void end_list(struct writer *writer)
{
    fputs(writer->list_started ? "\n  ]" : "]", writer->out);
}

static json_t *account_value(const struct account *account)
{
    return json_pack(
        "{so so so so so so so}", "allocations", number_value(account->allocations), "allocated",
        number_value(account->allocated), "temporary", number_value(account->temporary), "live",
        number_value(account->live), "live_blocks", number_value(account->live_blocks), "peak",
        number_value(account->peak), "peak_blocks", number_value(account->peak_blocks));
}

/* Without a scan, what leaked is unknown rather than zero. */
static json_t *heap_account_value(const struct account *account, bool scanned)
{
    json_t *value = account_value(account);
    if (scanned) {
        json_object_set_new(value, "leaked", number_value(account->leaked));
        json_object_set_new(value, "leaked_blocks", number_value(account->leaked_blocks));
    }
    return value;
}

static json_t *errors_value(uint64_t interval, const struct account *account)
{
    return json_pack("{so so so}", "allocated",
                     number_value(estimate_error(interval, account->allocated)), "live",
                     number_value(estimate_error(interval, account->live)), "peak",
                     number_value(estimate_error(interval, account->peak)));
}

static json_t *sampling_value(uint64_t interval, const struct account *totals)
{
    if (!interval)
        return json_null();
    return json_pack("{so si so}", "interval", number_value(interval), "confidence_percent",
                     ESTIMATE_CONFIDENCE_PERCENT, "error", errors_value(interval, totals));
}

static void write_totals(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct totals *heap = &writer->totals[SPACE_HEAP];
    write_member(writer, "totals",
                 heap_account_value(&heap->all, writer->leaks.coverage != COVERAGE_NONE));
    write_member(writer, "sampling", sampling_value(profile->sample_interval, &heap->all));
    write_member(writer, "mapped", account_value(&writer->totals[SPACE_MAPPED].all));
    write_member(writer, "peak_process", number_or_null(heap->largest.index));
    write_member(writer, "peak_margin",
                 number_value(profile_process(profile, heap->largest)->peak_margin));
    write_member(writer, "timeline_peak", number_value(totals_timeline_peak(profile, SPACE_HEAP)));
}

static void write_notes(struct writer *writer)
{
    start_list(writer, "notes");
    for (uint32_t i = 1; i < writer->profile->notes->len; i++) {
        const struct note *note = &g_array_index(writer->profile->notes, struct note, i);
        write_element(writer,
                      json_pack("{so sb so}", "process", number_or_null(note->process.index),
                                "partial", note->partial, "text", text_value(note->text)));
    }
    end_list(writer);
}

static json_t *process_value(const struct writer *writer, struct process_id id)
{
    static const char *const origins[] = {"started", "forked", "exec"};
    static const char *const endings[] = {"unknown", "running", "exited", "killed", "replaced"};
    const struct process *process = profile_process(writer->profile, id);
    g_autofree char *name = process_name(process);
    json_t *code = number_value(process->ending_code);
    json_t *value = json_pack(
        "{so so so ss so so so so ss sO? sO? so so so so so so so}", "id", number_value(id.index),
        "parent", number_or_null(process->parent.index), "pid", number_value(process->pid),
        "origin", origins[process->origin], "name", text_value(name), "command",
        text_value(process->command), "executable", text_value(process->executable), "allocator",
        text_value(process->allocator), "ending", endings[process->ending], "exit_status",
        process->ending == ENDING_EXITED ? code : NULL, "signal",
        process->ending == ENDING_KILLED ? code : NULL, "start_ns", number_value(process->start_ns),
        "end_ns", number_or_null(process->end_ns), "peak_ns", number_or_null(process->peak_ns),
        "peak_margin", number_value(process->peak_margin), "threads",
        number_value(process->threads), "totals",
        account_value(&writer->totals[SPACE_HEAP].by_process[id.index]), "mapped",
        account_value(&writer->totals[SPACE_MAPPED].by_process[id.index]));
    json_decref(code);
    json_object_set_new(value, "attached", json_boolean(process->attached));
    json_object_set_new(value, "paused", json_boolean(process->skipped));
    return value;
}

static void write_processes(struct writer *writer)
{
    start_list(writer, "processes");
    for (struct process_id id = {1}; id.index < writer->profile->processes->len; id.index++)
        if (selection_has_process(&writer->options->selection, id))
            write_element(writer, process_value(writer, id));
    end_list(writer);
}

static void write_modules(struct writer *writer)
{
    static const char *const states[] = {"untried",  "missing",   "mismatched",
                                         "stripped", "functions", "lines"};
    start_list(writer, "modules");
    for (struct module_id id = {1}; id.index < writer->profile->modules->len; id.index++) {
        const struct module *module = profile_module(writer->profile, id);
        write_element(writer,
                      json_pack("{so so ss}", "path", text_value(module->path), "build_id",
                                text_value(module->build_id), "symbols", states[module->symbols]));
    }
    end_list(writer);
}

static void write_timeline(struct writer *writer)
{
    start_list(writer, "timeline");
    for (uint32_t i = 1; i < writer->profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(writer->profile, i);
        write_element(writer,
                      json_pack("{so so so so so so}", "elapsed_ns", number_value(tick->elapsed_ns),
                                "heap", number_value(tick->heap), "heap_high",
                                number_value(tick->heap_high), "mapped", number_value(tick->mapped),
                                "resident", number_value(tick->resident), "allocations",
                                number_value(tick->allocations)));
    }
    end_list(writer);
}

/* The members that describe a place, without braces. */
static const char *place_members(struct writer *writer, const struct place *place)
{
    if (place->index >= writer->frames->len)
        g_ptr_array_set_size(writer->frames, (gint)place->index + 1);
    gpointer *known = &writer->frames->pdata[place->index];
    if (!*known)
        *known =
            encode(json_pack("{so so so so}", "function", text_value(place->name), "file",
                             text_value(place->file), "line", number_or_null(place->line), "module",
                             text_value(profile_module(writer->profile, place->module)->path)),
                   JSON_EMBED);
    return *known;
}

static void write_stack(struct writer *writer, const struct heading *heading)
{
    size_t depth = writer->options->depth ? writer->options->depth : SIZE_MAX;
    struct path_id id = paths_find(&writer->paths, heading);
    fputs(", \"stack\": [", writer->out);
    for (size_t callers = 0; id.index && callers <= depth; callers++) {
        const struct path *path = paths_get(&writer->paths, id);
        fputs(callers ? ", {" : "{", writer->out);
        fputs(place_members(writer, path->place), writer->out);
        fputc('}', writer->out);
        id = path->caller;
    }
    fputc(']', writer->out);
}

static void write_entry(struct writer *writer, enum grouping by, const struct entry *entry,
                        bool growing)
{
    const struct site *site = profile_site(writer->profile, entry->heaviest);
    json_t *value = json_pack("{so sb}", "value", number_value(entry->value), "growing", growing);
    json_object_update_new(
        value, heap_account_value(&entry->account, writer->leaks.coverage != COVERAGE_NONE));
    if (writer->profile->sample_interval && site->space == SPACE_HEAP)
        json_object_set_new(value, "error",
                            errors_value(writer->profile->sample_interval, &entry->account));
    if (by == BY_PROCESS) {
        json_object_set_new(value, "process", number_value(site->process.index));
        json_object_set_new(value, "pid",
                            number_value(profile_process(writer->profile, site->process)->pid));
    } else if (by == BY_THREAD) {
        json_object_set_new(value, "thread", text_value(site->thread));
        json_object_set_new(value, "main_thread", json_boolean(site->main_thread));
    } else if (by != BY_FILE && by != BY_MODULE) {
        json_object_set_new(value, "via", text_value(entry->heading.via));
    }

    start_element(writer);
    fputc('{', writer->out);
    if (by != BY_PROCESS && by != BY_THREAD)
        fprintf(writer->out, "%s, ", place_members(writer, entry->place));
    write_value(writer, value, JSON_EMBED);
    if (by == BY_STACK)
        write_stack(writer, &entry->heading);
    fputc('}', writer->out);
}

static void write_entries(struct writer *writer)
{
    const struct report_options *options = writer->options;
    struct ranking_query query = {
        .selection = options->selection,
        .metric = options->metric,
        .by = options->by,
        .peak_process = writer->totals[options->selection.space].largest,
        .top = options->top ? options->top : DEFAULT_ENTRIES,
        .whole_accounts = true,
    };
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, &writer->paths, &query);
    g_autofree bool *growing = growth_of_entries(writer->profile, &ranking);

    write_member(writer, "space",
                 json_string(options->selection.space == SPACE_HEAP ? "heap" : "mapped"));
    write_member(writer, "metric", json_string(metric_names[query.metric]));
    write_member(writer, "by", json_string(grouping_names[query.by]));
    uint64_t rest = ranking.total;
    start_list(writer, "entries");
    for (size_t i = 0; i < ranking.count && !ferror(writer->out); i++) {
        write_entry(writer, query.by, &ranking.entries[i], growing[i]);
        rest -= ranking.entries[i].value;
    }
    end_list(writer);
    write_member(writer, "omitted",
                 json_pack("{so so}", "entries", number_value(ranking.group_count - ranking.count),
                           "value", number_value(rest)));
}

void report_json(const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(free);
    struct writer writer = {.options = options, .profile = profile, .out = out, .frames = frames};
    totals_init(writer.totals, &options->selection);
    writer.leaks = leaks_total(&options->selection);
    paths_init(&writer.paths, profile, options->full ? DETAIL_FULL : DETAIL_BRIEF,
               options->wrappers);

    fprintf(out, "{\n  \"version\": %d", JSON_VERSION);
    write_member(&writer, "command", text_value(profile->command));
    write_member(&writer, "start_unix_ms", number_value(profile->start_unix_ns / 1000000));
    write_member(&writer, "duration_ns", number_value(profile->duration_ns));
    write_member(&writer, "complete", json_boolean(profile_is_complete(profile)));
    write_notes(&writer);
    write_totals(&writer);
    write_entries(&writer);
    write_processes(&writer);
    write_modules(&writer);
    write_timeline(&writer);
    if (profile->log)
        write_member(&writer, "log", json_log_value(&options->selection));
    fputs("\n}\n", out);

    paths_deinit(&writer.paths);
    totals_deinit(writer.totals);
}

/* The JSON report, as docs/reports.md describes it. Lists are written an element at a time. */
#include "analysis/annotations.h"
#include "analysis/growth.h"
#include "analysis/patterns.h"
#include "base/cleanup.h"
#include "profile/estimate.h"
#include "profile/leaks.h"
#include "profile/totals.h"
#include "report/growth_list.h"
#include "report/json_leaks.h"
#include "report/json_log.h"
#include "report/json_places.h"
#include "report/json_values.h"
#include "report/report.h"
#include "report/resident_table.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { JSON_VERSION = 1, DEFAULT_ENTRIES = 100 };

struct writer {
    const struct report_options *options;
    const struct profile *profile;
    FILE *out;
    struct totals totals[SPACE_COUNT];
    struct leak_totals leaks;
    struct paths paths;
    GPtrArray *frames; /* Each place as JSON text, by its index. */
    GHashTable *vias;  /* Likewise, by the name's pointer. */
    bool list_started;
};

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

struct field {
    const char *name;
    uint64_t value;
    bool unknown;
};

enum { MOST_FIELDS = 9, LEAK_FIELDS = 2 };

/* Returns how many there are. Without a scan, what leaked is left out rather than zero. */
static size_t list_fields(const struct writer *writer, const struct account *account, bool scanned,
                          struct field fields[MOST_FIELDS])
{
    bool narrowed = writer->profile->window.to_ns != 0;
    const struct field all[MOST_FIELDS] = {
        {"allocations", account->allocations, false},    {"allocated", account->allocated, false},
        {"temporary", account->temporary, false},        {"live", account->live, false},
        {"live_blocks", account->live_blocks, narrowed}, {"peak", account->peak, false},
        {"peak_blocks", account->peak_blocks, narrowed}, {"leaked", account->leaked, false},
        {"leaked_blocks", account->leaked_blocks, false}};
    memcpy(fields, all, sizeof all);
    return scanned ? MOST_FIELDS : MOST_FIELDS - LEAK_FIELDS;
}

static json_t *account_value(const struct writer *writer, const struct account *account,
                             bool scanned)
{
    struct field fields[MOST_FIELDS];
    json_t *value = json_object();
    for (size_t i = 0, count = list_fields(writer, account, scanned, fields); i < count; i++)
        json_object_set_new(value, fields[i].name,
                            fields[i].unknown ? json_null() : json_count(fields[i].value));
    return value;
}

static json_t *errors_value(uint64_t interval, const struct account *account)
{
    return json_pack("{so so so}", "allocated",
                     json_count(estimate_error(interval, account->allocated)), "live",
                     json_count(estimate_error(interval, account->live)), "peak",
                     json_count(estimate_error(interval, account->peak)));
}

static json_t *sampling_value(uint64_t interval, const struct account *totals)
{
    if (!interval)
        return json_null();
    return json_pack("{so si so}", "interval", json_count(interval), "confidence_percent",
                     ESTIMATE_CONFIDENCE_PERCENT, "error", errors_value(interval, totals));
}

static void write_totals(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct totals *heap = &writer->totals[SPACE_HEAP];
    write_member(writer, "totals",
                 account_value(writer, &heap->all, writer->leaks.coverage != COVERAGE_NONE));
    write_member(writer, "sampling", sampling_value(profile->sample_interval, &heap->all));
    write_member(writer, "mapped", account_value(writer, &writer->totals[SPACE_MAPPED].all, false));
    write_member(writer, "peak_process", json_count_or_null(heap->largest.index));
    write_member(writer, "peak_margin",
                 json_count(profile_process(profile, heap->largest)->peak_margin));
    write_member(writer, "timeline_peak", json_count(totals_timeline_peak(profile, SPACE_HEAP)));
}

static void write_notes(struct writer *writer)
{
    start_list(writer, "notes");
    for (uint32_t i = 1; i < writer->profile->notes->len; i++) {
        const struct note *note = &g_array_index(writer->profile->notes, struct note, i);
        write_element(writer,
                      json_pack("{so sb so}", "process", json_count_or_null(note->process.index),
                                "partial", note->partial, "text", json_text(note->text)));
    }
    end_list(writer);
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
        account_value(writer, &writer->totals[SPACE_HEAP].by_process[id.index], false), "mapped",
        account_value(writer, &writer->totals[SPACE_MAPPED].by_process[id.index], false));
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
                      json_pack("{so so ss}", "path", json_text(module->path), "build_id",
                                json_text(module->build_id), "symbols", states[module->symbols]));
    }
    end_list(writer);
}

static void write_timeline(struct writer *writer)
{
    start_list(writer, "timeline");
    for (uint32_t i = 1; i < writer->profile->ticks->len; i++) {
        const struct tick *tick = profile_tick(writer->profile, i);
        write_element(writer,
                      json_pack("{so so so so so so}", "elapsed_ns", json_count(tick->elapsed_ns),
                                "heap", json_count(tick->heap), "heap_high",
                                json_count(tick->heap_high), "mapped", json_count(tick->mapped),
                                "resident", json_count(tick->resident), "allocations",
                                json_count(tick->allocations)));
    }
    end_list(writer);
}

static void write_pools(struct writer *writer)
{
    const struct totals *totals = &writer->totals[SPACE_POOLED];
    g_autoptr(GArray) pools = annotations_pools(&writer->options->selection, totals->largest);
    write_member(writer, "pooled", account_value(writer, &totals->all, false));
    start_list(writer, "pools");
    for (guint i = 0; i < pools->len; i++) {
        const struct pool *pool = &g_array_index(pools, struct pool, i);
        json_t *value = json_pack("{so}", "name", json_text(pool->name));
        json_object_update_new(value, account_value(writer, &pool->account, false));
        write_element(writer, value);
    }
    end_list(writer);
}

static void write_marks(struct writer *writer)
{
    g_autoptr(GArray) marks = annotations_marks(&writer->options->selection);
    start_list(writer, "marks");
    for (guint i = 0; i < marks->len; i++) {
        const struct mark *mark = &g_array_index(marks, struct mark, i);
        write_element(writer,
                      json_pack("{so so so so}", "name", json_text(mark->name), "process",
                                json_count(mark->process.index), "elapsed_ns",
                                json_count(mark->elapsed_ns), "live", json_count(mark->live)));
    }
    end_list(writer);
}

/* The members that describe a place, without braces. */
static const GString *place_members(struct writer *writer, const struct place *place)
{
    if (place->index >= writer->frames->len)
        g_ptr_array_set_size(writer->frames, (gint)place->index + 1);
    gpointer *known = &writer->frames->pdata[place->index];
    if (!*known) {
        g_autofree char *text = encode(json_place(writer->profile, place), JSON_EMBED);
        *known = g_string_new(text);
    }
    return *known;
}

static void text_destroy(gpointer text)
{
    if (text)
        g_string_free(text, TRUE);
}

/* There may be millions of entries, so they are put together from text that is encoded once. */
static void put(struct writer *writer, const char *text)
{
    fputs_unlocked(text, writer->out);
}

static void write_fields(struct writer *writer, const struct field *fields, size_t count)
{
    char text[MOST_FIELDS * 64], *end = text;
    for (const struct field *field = fields; field < fields + count; field++) {
        char digits[24] = "", *first = digits + sizeof digits - 1;
        uint64_t rest = MIN(field->value, INT64_MAX);
        do
            *--first = (char)('0' + rest % 10);
        while (rest /= 10);
        end = stpcpy(stpcpy(stpcpy(end, "\""), field->name), "\": ");
        end = stpcpy(stpcpy(end, field->unknown ? "null" : first), ", ");
    }
    fwrite_unlocked(text, 1, (size_t)(end - text), writer->out);
}

static void write_stack(struct writer *writer, const struct heading *heading)
{
    size_t depth = writer->options->depth ? writer->options->depth : SIZE_MAX;
    struct path_id id = paths_find(&writer->paths, heading);
    put(writer, ", \"stack\": [{");
    for (size_t callers = 0; id.index && callers <= depth; callers++) {
        const struct path *path = paths_get(&writer->paths, id);
        /* glibc turns a write of a few constant bytes into inline code. */
        if (callers)
            fwrite_unlocked("}, {", 1, sizeof "}, {" - 1, writer->out);
        const GString *members = place_members(writer, path->place);
        fwrite_unlocked(members->str, 1, members->len, writer->out);
        id = path->caller;
    }
    put(writer, "}]");
}

static void write_via(struct writer *writer, const char *via)
{
    char *known = g_hash_table_lookup(writer->vias, via);
    if (!known) {
        known = encode(json_text(via), 0);
        g_hash_table_insert(writer->vias, (gpointer)via, known);
    }
    put(writer, ", \"via\": ");
    put(writer, known);
}

static void write_owner(struct writer *writer, enum grouping by, const struct site *site)
{
    uint32_t pid = profile_process(writer->profile, site->process)->pid;
    put(writer, ", ");
    write_value(writer,
                by == BY_PROCESS ? json_pack("{so so}", "process", json_count(site->process.index),
                                             "pid", json_count(pid))
                                 : json_pack("{so sb}", "thread", json_text(site->thread),
                                             "main_thread", site->main_thread),
                JSON_EMBED);
}

static void write_entry(struct writer *writer, enum grouping by, const struct entry *entry,
                        bool growing)
{
    bool by_owner = by == BY_PROCESS || by == BY_THREAD;
    start_element(writer);
    put(writer, "{");
    if (!by_owner) {
        put(writer, place_members(writer, entry->place)->str);
        put(writer, ", ");
    }
    struct field fields[1 + MOST_FIELDS] = {{"value", entry->value, false}};
    bool scanned = writer->leaks.coverage != COVERAGE_NONE;
    write_fields(writer, fields, 1 + list_fields(writer, &entry->account, scanned, fields + 1));
    put(writer, growing ? "\"growing\": true" : "\"growing\": false");
    if (writer->profile->sample_interval && writer->options->selection.space == SPACE_HEAP) {
        put(writer, ", \"error\": ");
        write_value(writer, errors_value(writer->profile->sample_interval, &entry->account), 0);
    }
    if (by_owner)
        write_owner(writer, by, profile_site(writer->profile, entry->heaviest));
    else if (by != BY_FILE && by != BY_MODULE)
        write_via(writer, entry->heading.via);
    if (by == BY_STACK)
        write_stack(writer, &entry->heading);
    put(writer, "}");
}

static void write_explanations(struct writer *writer)
{
    const struct report_options *options = writer->options;
    struct time_window window = writer->profile->window;
    write_member(writer, "window",
                 window.to_ns ? json_pack("{so so}", "from_ns", json_count(window.from_ns), "to_ns",
                                          json_count(window.to_ns))
                              : json_null());
    json_t *growers = growth_list_json(options, options->top ? options->top : DEFAULT_ENTRIES);
    start_list(writer, "growth");
    for (size_t i = 0; i < json_array_size(growers); i++)
        write_element(writer, json_incref(json_array_get(growers, i)));
    end_list(writer);
    json_decref(growers);
    write_member(writer, "resident", resident_table_json(&options->selection));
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

    write_member(
        writer, "space",
        json_string((const char *[]){"heap", "mapped", "pooled"}[options->selection.space]));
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
                 json_pack("{so so}", "entries", json_count(ranking.group_count - ranking.count),
                           "value", json_count(rest)));
}

void report_json(const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(text_destroy);
    g_autoptr(GHashTable) vias = g_hash_table_new_full(NULL, NULL, NULL, free);
    struct writer writer = {
        .options = options, .profile = profile, .out = out, .frames = frames, .vias = vias};
    totals_init(writer.totals, &options->selection);
    writer.leaks = leaks_total(&options->selection);
    paths_init(&writer.paths, profile, options->full ? DETAIL_FULL : DETAIL_BRIEF,
               options->wrappers);

    fprintf(out, "{\n  \"version\": %d", JSON_VERSION);
    write_member(&writer, "command", json_text(profile->command));
    write_member(&writer, "start_unix_ms", json_count(profile->start_unix_ns / 1000000));
    write_member(&writer, "duration_ns", json_count(profile->duration_ns));
    write_member(&writer, "complete", json_boolean(profile_is_complete(profile)));
    write_notes(&writer);
    write_totals(&writer);
    write_entries(&writer);
    write_explanations(&writer);
    if (writer.leaks.coverage != COVERAGE_NONE)
        write_member(&writer, "leaks", json_leaks_value(&options->selection, &writer.paths));
    write_processes(&writer);
    write_modules(&writer);
    write_timeline(&writer);
    write_marks(&writer);
    write_pools(&writer);
    if (profile->log)
        write_member(&writer, "log", json_log_value(&options->selection));
    fputs("\n}\n", out);

    paths_deinit(&writer.paths);
    totals_deinit(writer.totals);
}

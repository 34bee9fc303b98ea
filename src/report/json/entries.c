#include "report/json/entries.h"

#include "analysis/entry_types.h"
#include "analysis/growth/growth.h"
#include "analysis/waste_moments.h"
#include "base/cleanup.h"
#include "profile/waste.h"
#include "report/json/account.h"
#include "report/json/histograms.h"
#include "report/json/places.h"
#include "report/json/values.h"
#include "report/json/waste.h"

#include <stdlib.h>
#include <string.h>

struct writer {
    struct json_stream *stream;
    const struct report_options *options;
    const struct profile *profile;
    struct paths *paths;
    struct json_evidence evidence;
    GPtrArray *frames;                   /* Each place as JSON text, by its index. */
    GHashTable *vias;                    /* Likewise, by the name's pointer. */
    const struct page_census **censuses; /* By process id. */
    struct waste *wastes[WASTE_MOMENTS]; /* By rank, if pages were measured. */
    const struct histograms *histograms; /* By rank less one, if blocks were sampled. */
    const struct type_share *types;      /* Likewise, if a scan knows any. */
};

/* The members that describe a place, without braces. */
static const GString *place_members(struct writer *writer, const struct place *place)
{
    if (place->index >= writer->frames->len)
        g_ptr_array_set_size(writer->frames, (gint)place->index + 1);
    gpointer *known = &writer->frames->pdata[place->index];
    if (!*known) {
        g_autofree char *text = json_encode(json_place(writer->profile, place), JSON_EMBED);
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
    fputs_unlocked(text, writer->stream->out);
}

static char *append_field(char *end, const char *name, uint64_t value, bool known)
{
    char digits[24] = "", *first = digits + sizeof digits - 1;
    uint64_t rest = MIN(value, INT64_MAX);
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    end = stpcpy(stpcpy(stpcpy(end, "\""), name), "\": ");
    return stpcpy(stpcpy(end, known ? first : "null"), ", ");
}

/* An entry has a figure of pages if its heaviest site's process was measured, or it has any. */
static struct json_evidence evidence_of(const struct writer *writer, const struct entry *entry)
{
    const struct site *site = selection_site(&writer->options->selection, entry->heaviest);
    const struct page_census *census = writer->censuses[site->process.index];
    struct json_evidence evidence = writer->evidence;
    evidence.has[NEEDS_PAGES] &= census || entry->account.pinned || entry->account.untouched;
    evidence.has[NEEDS_PINNING] &= (census && census->knows_pinned) || entry->account.pinned;
    return evidence;
}

static void write_figures(struct writer *writer, const struct entry *entry)
{
    struct json_evidence evidence = evidence_of(writer, entry);
    char text[(1 + ACCOUNT_FIELDS) * 64], *end = append_field(text, "value", entry->value, true);
    for (size_t i = 0; i < ACCOUNT_FIELDS; i++)
        if (json_has_field(&evidence, i))
            end = append_field(end, account_fields[i].name, account_values(&entry->account)[i],
                               evidence.has[account_fields[i].needs]);
    fwrite_unlocked(text, 1, (size_t)(end - text), writer->stream->out);
}

static void write_any(struct writer *writer, const char *opening, json_t *value)
{
    if (!value)
        return;
    put(writer, opening);
    json_stream_value(writer->stream, value, 0);
}

static void write_wastes(struct writer *writer, const struct entry *entry, size_t rank)
{
    json_t *moments = NULL;
    for (int moment = 0; moment < WASTE_MOMENTS && writer->wastes[moment]; moment++) {
        const struct waste *waste = &writer->wastes[moment][rank];
        if (waste->pinned || waste->untouched)
            json_object_set_new(moments = moments ?: json_object(), waste_moment_names[moment],
                                json_waste(waste, evidence_of(writer, entry).has[NEEDS_PINNING]));
    }
    write_any(writer, ", \"waste\": ", moments);
}

static void write_stack(struct writer *writer, const struct heading *heading)
{
    size_t depth = writer->options->depth ? writer->options->depth : SIZE_MAX;
    struct path_id id = paths_find(writer->paths, heading);
    put(writer, ", \"stack\": [{");
    for (size_t callers = 0; id.index && callers <= depth; callers++) {
        const struct path *path = paths_get(writer->paths, id);
        /* glibc turns a write of a few constant bytes into inline code. */
        if (callers)
            fwrite_unlocked("}, {", 1, sizeof "}, {" - 1, writer->stream->out);
        const GString *members = place_members(writer, path->place);
        fwrite_unlocked(members->str, 1, members->len, writer->stream->out);
        id = path->caller;
    }
    put(writer, "}]");
}

static void write_via(struct writer *writer, const char *via)
{
    char *known = g_hash_table_lookup(writer->vias, via);
    if (!known) {
        known = json_encode(json_text(via), 0);
        g_hash_table_insert(writer->vias, (gpointer)via, known);
    }
    put(writer, ", \"via\": ");
    put(writer, known);
}

static void write_owner(struct writer *writer, enum grouping by, const struct site *site)
{
    uint32_t pid = profile_process(writer->profile, site->process)->pid;
    put(writer, ", ");
    json_stream_value(writer->stream,
                      by == BY_PROCESS
                          ? json_pack("{so so}", "process", json_count_or_null(site->process.index),
                                      "pid", json_count_or_null(pid))
                          : json_pack("{so sb}", "thread", json_text(site->thread), "main_thread",
                                      site->main_thread),
                      JSON_EMBED);
}

static void write_entry(struct writer *writer, enum grouping by, const struct entry *entry,
                        size_t rank, bool growing)
{
    bool by_owner = by == BY_PROCESS || by == BY_THREAD;
    json_stream_start_element(writer->stream);
    put(writer, "{");
    if (!by_owner) {
        put(writer, place_members(writer, entry->place)->str);
        put(writer, ", ");
    }
    write_figures(writer, entry);
    put(writer, growing ? "\"growing\": true" : "\"growing\": false");
    if (writer->profile->sample_interval && writer->options->selection.space == SPACE_HEAP) {
        put(writer, ", \"error\": ");
        json_stream_value(writer->stream,
                          json_errors(writer->profile->sample_interval, &entry->account), 0);
    }
    if (writer->evidence.has[NEEDS_SCAN]) {
        const struct type_share *share = writer->types ? &writer->types[rank - 1] : NULL;
        write_any(writer, ", \"type\": ", json_text(share && share->is_whole ? share->type : NULL));
    }
    write_wastes(writer, entry, rank);
    if (writer->histograms)
        write_any(writer, ", \"histograms\": ", json_histograms(&writer->histograms[rank - 1]));
    if (by_owner)
        write_owner(writer, by, selection_site(&writer->options->selection, entry->heaviest));
    else if (by != BY_FILE && by != BY_MODULE)
        write_via(writer, entry->heading.via);
    if (by == BY_STACK)
        write_stack(writer, &entry->heading);
    put(writer, "}");
}

void json_entries_write(struct json_stream *stream, const struct report_options *options,
                        struct paths *paths, struct process_id peak_process, bool scanned)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(text_destroy);
    g_autoptr(GHashTable) vias = g_hash_table_new_full(NULL, NULL, NULL, free);
    g_autofree const struct page_census **censuses =
        waste_worst_censuses(paths->profile, METRIC_PINNED);
    struct json_evidence evidence =
        json_evidence_of(&options->selection, options->selection.space, scanned);
    struct writer writer = {stream,   options, paths->profile, paths,
                            evidence, frames,  vias,           .censuses = censuses};
    struct ranking_query query = {
        .selection = options->selection,
        .metric = options->metric,
        .by = options->by,
        .peak_process = peak_process,
        .top = options->top ?: JSON_DEFAULT_ENTRIES,
        .whole_accounts = true,
    };
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, paths, &query);
    g_autofree bool *growing = growth_of_entries(&options->selection, &ranking);
    for (int moment = 0; moment < WASTE_MOMENTS && evidence.has[NEEDS_PAGES]; moment++)
        writer.wastes[moment] = waste_of_entries(paths->profile, &ranking, moment);
    g_autofree struct histograms *histograms =
        evidence.has[NEEDS_HISTOGRAMS]
            ? histograms_of_groups(paths->profile, ranking.site_ranks, ranking.count)
            : NULL;
    writer.histograms = histograms;
    g_autofree struct type_share *types = types_of_entries(&query, &ranking);
    writer.types = types;

    json_stream_members(stream, json_pack("{ss ss}", "metric", metric_names[query.metric], "by",
                                          grouping_names[query.by]));
    uint64_t rest = ranking.total;
    json_stream_start_list(stream, "entries");
    for (size_t i = 0; i < ranking.count && !ferror(stream->out); i++) {
        write_entry(&writer, query.by, &ranking.entries[i], i + 1, growing[i]);
        rest -= ranking.entries[i].value;
    }
    json_stream_end_list(stream);
    for (int moment = 0; moment < WASTE_MOMENTS; moment++)
        g_free(writer.wastes[moment]);
    json_stream_members(stream, json_pack("{s{so so}}", "omitted", "entries",
                                          json_count(ranking.group_count - ranking.count), "value",
                                          json_count(rest)));
}

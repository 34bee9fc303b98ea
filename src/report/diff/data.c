/* The comparison as JSON and as folded stacks. */
#include "report/diff/comparison.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "profile/leaks.h"
#include "report/json/places.h"
#include "report/json/stream.h"
#include "report/json/values.h"
#include "report/scope.h"

#include <inttypes.h>

enum { JSON_VERSION = 1, DEFAULT_ENTRIES = 100 };

static json_t *change_between(const uint64_t values[SIDE_COUNT])
{
    json_int_t distance = (json_int_t)MIN(values_distance(values), INT64_MAX);
    return json_pack("{so so sI}", "old", json_count(values[SIDE_OLD]), "new",
                     json_count(values[SIDE_NEW]), "change",
                     values_rose(values) ? distance : -distance);
}

static json_t *side_json(const struct comparison *comparison, const struct difference *difference,
                         enum side side)
{
    const struct selection *selection = &difference->query.selections[side];
    const struct profile *profile = selection->profile;
    struct leak_totals leaks = leaks_total(selection);
    json_t *totals = json_object();
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (selection_knows(selection, metric_needs(metric)))
            json_object_set_new(
                totals, metric_key(metric),
                json_count(metric_value(metric, &difference->totals[side][selection->space].all)));
    g_autofree char *scope = scope_of_selection(selection);
    return json_pack("{so so so sb sb sb so}", "scope", json_text(scope), "file",
                     json_text(comparison->names[side]), "command", json_text(profile->command),
                     "complete", profile_is_complete(profile), "sampled",
                     profile->sample_interval != 0, "fully_scanned",
                     leaks.coverage == COVERAGE_FULL && !leaks.live_scan_ns, "totals", totals);
}

static json_t *entry_json(const struct difference *difference, const struct change *change,
                          size_t depth)
{
    static const char *const members[] = {"old_stack", "new_stack"};
    bool by_type = difference->query.by == BY_TYPE;
    json_t *entry = json_pack("{so}", by_type ? "type" : "name", json_text(change->name));
    json_object_update_new(entry, change_between(change->values));
    for (int side = 0; side < SIDE_COUNT && !by_type; side++)
        json_object_set_new(entry, members[side],
                            change->paths[side].index
                                ? json_stack(&difference->paths[side], change->paths[side], depth)
                                : json_null());
    return entry;
}

void comparison_json(const struct comparison *comparison, FILE *out)
{
    const struct report_options *options = &comparison->options;
    struct difference_query query = comparison_query(comparison, options->metric, options->by);
    CLEANUP(difference_deinit) struct difference difference = {0};
    difference_init(&difference, &query);
    bool complete = profile_is_complete(comparison->old.profile) &&
                    profile_is_complete(options->selection.profile);
    size_t count = MIN(difference.changes->len, options->top ? options->top : DEFAULT_ENTRIES);
    struct json_stream stream = {.out = out};
    fprintf(out, "{\n  \"version\": %d", JSON_VERSION);
    json_stream_members(&stream,
                        json_pack("{sb ss ss so so so so}", "complete", complete, "metric",
                                  metric_names[query.metric], "by", grouping_names[query.by], "old",
                                  side_json(comparison, &difference, SIDE_OLD), "new",
                                  side_json(comparison, &difference, SIDE_NEW), "total",
                                  change_between(difference.values), "omitted",
                                  json_count(difference.changes->len - count)));
    json_stream_start_list(&stream, "entries");
    for (size_t i = 0; i < count && !ferror(out); i++) {
        const struct change *change = difference_change(&difference, i);
        json_stream_start_element(&stream);
        json_stream_value(&stream, entry_json(&difference, change, options->depth), 0);
    }
    json_stream_end_list(&stream);
    fputs("\n}\n", out);
}

void comparison_folded(const struct comparison *comparison, FILE *out)
{
    struct difference_query query =
        comparison_query(comparison, comparison->options.metric, BY_STACK);
    query.detail = DETAIL_FULL;
    query.every_peak = query.with_unchanged = true;
    CLEANUP(difference_deinit) struct difference difference = {0};
    difference_init(&difference, &query);

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) safe_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < difference.changes->len && !ferror(out); i++) {
        const struct change *change = difference_change(&difference, i);
        difference_names(&difference, change, names);
        for (uint32_t level = names->len; level-- > 0;) {
            char *safe = g_hash_table_lookup(safe_names, names->pdata[level]);
            if (!safe) {
                safe = g_strdelimit(text_safe(names->pdata[level]), ";", ',');
                g_hash_table_insert(safe_names, names->pdata[level], safe);
            }
            fputs_unlocked(safe, out);
            fputc_unlocked(level ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 " %" PRIu64 "\n", change->values[SIDE_OLD],
                change->values[SIDE_NEW]);
    }
}

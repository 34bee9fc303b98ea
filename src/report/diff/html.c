/* The page that compares two recordings: both sides of every metric, in one tree of stacks. */
#include "base/cleanup.h"
#include "base/text.h"
#include "profile/leaks.h"
#include "report/diff/comparison.h"
#include "report/html/document.h"
#include "report/html/stacks.h"
#include "report/html/types.h"
#include "report/json/values.h"
#include "report/scope.h"

struct merger {
    struct paths paths; /* Of names only, since that is how stacks are matched. */
    struct html_stacks stacks;
    GHashTable *headings; /* A name's place, to the place that also has its file. */
};

static const struct place *matched_place(struct merger *merger, const struct difference *difference,
                                         const char *name)
{
    struct places *places = merger->paths.places;
    return places_intern(places,
                         (struct place){.name = places_named(places, name)->name,
                                        .file = namesakes_origin(&difference->namesakes, name)});
}

static const struct place *heading_place(struct merger *merger, const struct difference *difference,
                                         const struct change *change)
{
    const struct place *named = matched_place(merger, difference, change->name);
    const struct place *heading = g_hash_table_lookup(merger->headings, named);
    if (!heading) {
        enum side side = change->paths[SIDE_NEW].index ? SIDE_NEW : SIDE_OLD;
        const char *file = paths_get(&difference->paths[side], change->paths[side])->place->file;
        heading =
            places_intern(merger->paths.places, (struct place){.name = named->name, .file = file});
        g_hash_table_insert(merger->headings, (gpointer)named, (gpointer)heading);
    }
    return heading;
}

static void add_metric(struct merger *merger, const struct comparison *comparison,
                       enum metric metric)
{
    struct difference_query query = comparison_query(comparison, metric, BY_STACK);
    query.with_unchanged = true;
    CLEANUP(difference_deinit) struct difference difference = {0};
    difference_init(&difference, &query);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; i < difference.changes->len; i++) {
        const struct change *change = difference_change(&difference, i);
        difference_names(&difference, change, names);
        struct path_id path = {0};
        for (uint32_t depth = names->len; depth-- > 1;)
            path = paths_callee(&merger->paths, path,
                                matched_place(merger, &difference, names->pdata[depth]));
        path = paths_callee(&merger->paths, path, heading_place(merger, &difference, change));

        uint64_t figures[HTML_MOST_FIGURES] = {0};
        for (size_t side = 0; side < SIDE_COUNT; side++)
            figures[(size_t)metric * SIDE_COUNT + side] = change->values[side];
        html_stacks_add(&merger->stacks, path, figures);
    }
}

static json_t *side_value(const struct selection *selection, const char *name)
{
    const struct profile *profile = selection->profile;
    json_t *gaps = json_array();
    for (uint32_t i = 1; i < profile->notes->len; i++)
        if (g_array_index(profile->notes, struct note, i).partial)
            json_array_append_new(gaps,
                                  json_text(g_array_index(profile->notes, struct note, i).text));
    g_autofree char *scope = scope_of_selection(selection);
    return json_pack("{so so so sb so so}", "name", json_text(text_basename(name)), "command",
                     json_text(profile->command), "gaps", gaps, "sampled",
                     profile->sample_interval > 0, "scope", json_text(scope), "types",
                     html_types(selection, NULL));
}

void comparison_html(const struct comparison *comparison, FILE *out)
{
    struct difference_query query =
        comparison_query(comparison, comparison->options.metric, BY_STACK);
    const struct selection *sides = query.selections;
    const char *const *names = comparison->names;
    bool scanned = leaks_total(&sides[SIDE_OLD]).coverage != COVERAGE_NONE &&
                   leaks_total(&sides[SIDE_NEW]).coverage != COVERAGE_NONE;
    g_autoptr(GPtrArray) figure_names = g_ptr_array_new_with_free_func(g_free);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        bool known = metric == METRIC_LEAKED ? scanned : comparison_has_metric(comparison, metric);
        g_ptr_array_add(figure_names, known ? g_strconcat("old_", metric_key(metric), NULL) : NULL);
        g_ptr_array_add(figure_names, known ? g_strdup(metric_key(metric)) : NULL);
    }

    g_autoptr(GHashTable) headings = g_hash_table_new(NULL, NULL);
    struct merger merger = {.headings = headings};
    paths_init(&merger.paths, sides[SIDE_NEW].profile, query.detail, NULL);
    html_stacks_init(&merger.stacks, &merger.paths, (const char *const *)figure_names->pdata,
                     figure_names->len);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        if (figure_names->pdata[metric * SIDE_COUNT])
            add_metric(&merger, comparison, metric);
    html_document_write(
        json_pack("{s[oo] ss ss so}", "sides", side_value(&sides[SIDE_OLD], names[SIDE_OLD]),
                  side_value(&sides[SIDE_NEW], names[SIDE_NEW]), "metric", metric_key(query.metric),
                  "view", comparison->options.by == BY_TYPE ? "types" : "flame", "stacks",
                  html_stacks_finish(&merger.stacks)),
        out);
    html_stacks_deinit(&merger.stacks);
    paths_deinit(&merger.paths);
}

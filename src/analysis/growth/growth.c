#include "analysis/growth/growth.h"

#include "analysis/growth/verdicts.h"
#include "analysis/stacks/callers.h"
#include "base/cleanup.h"
#include "profile/window.h"

enum { LEAST_GROWTH_PERCENT = 2 };

struct trend *growth_trends(const struct profile *profile, const struct ranking *ranking)
{
    CLEANUP(evidence_deinit) struct evidence evidence = {0};
    evidence_init(&evidence, profile, ranking->site_ranks, false);
    g_autofree uint32_t *ranks = g_new(uint32_t, evidence_count(&evidence) + 1);
    for (size_t i = 0; i < evidence_count(&evidence); i++)
        ranks[i] = ranking->site_ranks[evidence_site(&evidence, i).index];
    CLEANUP(verdicts_deinit) struct verdicts verdicts = {0};
    verdicts_init(&verdicts, &evidence, ranks, ranking->count);
    struct trend *trends = g_new0(struct trend, ranking->count + 1);
    for (size_t i = 0; i < ranking->count; i++)
        trends[i] = verdicts.of_groups[i].trend;
    return trends;
}

bool growth_goes_on(const struct entry *entry, const struct trend *trend)
{
    uint64_t live = entry->account.live;
    return trend->gain && !trend->freed && live >= trend->reached / 2 &&
           trend->gain >= live / 100 * LEAST_GROWTH_PERCENT;
}

bool *growth_of_entries(const struct profile *profile, const struct ranking *ranking)
{
    g_autofree struct trend *trends = growth_trends(profile, ranking);
    bool *growing = g_new0(bool, ranking->count);
    for (size_t i = 0; i < ranking->count; i++)
        growing[i] = growth_goes_on(&ranking->entries[i], &trends[i]);
    return growing;
}

static void evidence_of_selection(struct evidence *evidence, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    g_autofree uint32_t *wanted = g_new0(uint32_t, profile->sites->len);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        wanted[id.index] = selection_has_site(selection, profile_site(profile, id));
    evidence_init(evidence, profile, wanted, selection->processes != NULL);
}

/* The view's sites are the suspects, so that a ranking by live bytes groups any weights. */
static void view_init(struct profile *view, const struct evidence *evidence,
                      const struct selection *selection)
{
    *view = *evidence->profile;
    view->sites = g_array_new(FALSE, TRUE, sizeof(struct site));
    g_array_set_size(view->sites, evidence_count(evidence) + 1);
    for (uint32_t i = 0; i < evidence_count(evidence); i++) {
        struct site *site = profile_site(view, (struct site_id){i + 1});
        *site = *profile_site(evidence->profile, evidence_site(evidence, i));
        site->account = (struct account){.live = selection_has_site(selection, site)};
    }
}

static void add_rest(GArray *growers, struct paths *paths, const struct verdicts *verdicts)
{
    const struct verdict *rest = &verdicts->rest;
    const struct place *place = places_named(paths->places, WINDOW_REST);
    struct entry entry = {.value = rest->trend.gain,
                          .place = place,
                          .heaviest = verdicts->largest_of_rest,
                          .heading.place = place};
    struct grower grower = {rest->trend, entry, rest->processes, rest->summed, .is_rest = true};
    g_array_append_val(growers, grower);
}

static int compare_growers(const void *left, const void *right)
{
    const struct trend *a = &((const struct grower *)left)->trend;
    const struct trend *b = &((const struct grower *)right)->trend;
    return a->freed != b->freed ? a->freed - b->freed : (a->gain < b->gain) - (a->gain > b->gain);
}

void growth_init(struct growth *growth, struct paths *paths, const struct selection *selection,
                 enum grouping by)
{
    CLEANUP(evidence_deinit) struct evidence evidence = {0};
    evidence_of_selection(&evidence, selection);
    growth->brief_processes = evidence.history.brief_processes;
    struct profile view;
    view_init(&view, &evidence, selection);
    const struct profile *whole = paths->profile;
    paths->profile = &view;
    struct ranking_query query = {
        .selection = {.profile = &view}, .metric = METRIC_LIVE, .by = by, .top = SIZE_MAX};

    CLEANUP(ranking_deinit) struct ranking groups = {0};
    ranking_init(&groups, paths, &query);
    CLEANUP(verdicts_deinit) struct verdicts verdicts = {0};
    verdicts_init(&verdicts, &evidence, groups.site_ranks + 1, groups.count);
    growth->site_gains = g_new0(uint64_t, selection->profile->sites->len);
    for (uint32_t i = 0; i < evidence_count(&evidence); i++) {
        profile_site(&view, (struct site_id){i + 1})->account.live = verdicts.gains[i];
        growth->site_gains[evidence_site(&evidence, i).index] += verdicts.gains[i];
    }

    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, paths, &query);
    bool by_code = by == BY_STACK || by == BY_LINE || by == BY_FUNCTION;
    g_autoptr(GPtrArray) strands =
        by_code ? callers_of_entries(paths, &query, &ranking, ranking.count) : NULL;
    paths->profile = whole;
    g_array_unref(view.sites);
    growth->growers = g_array_new(FALSE, FALSE, sizeof(struct grower));
    for (size_t i = 0; i < ranking.count; i++) {
        struct entry entry = ranking.entries[i];
        struct verdict verdict = verdicts.of_groups[groups.site_ranks[entry.heaviest.index] - 1];
        struct grower grower = {verdict.trend, entry, verdict.processes, verdict.summed,
                                .strands = strands ? g_array_ref(strands->pdata[i]) : NULL};
        grower.entry.heaviest = evidence_site(&evidence, entry.heaviest.index - 1);
        grower.entry.account = (struct account){0};
        g_array_append_val(growth->growers, grower);
    }
    growth->in_growing_crowd = verdicts.largest_of_rest.index != 0;
    if (verdicts.rest.trend.gain)
        add_rest(growth->growers, paths, &verdicts);
    g_array_sort(growth->growers, compare_growers);
}

void growth_deinit(struct growth *growth)
{
    if (!growth->growers)
        return;
    for (uint32_t i = 0; i < growth->growers->len; i++)
        g_clear_pointer(&g_array_index(growth->growers, struct grower, i).strands, g_array_unref);
    g_clear_pointer(&growth->growers, g_array_unref);
    g_free(growth->site_gains);
}

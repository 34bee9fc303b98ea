#include "analysis/growth/growth.h"

#include "analysis/growth/series.h"
#include "analysis/stacks/callers.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/copy.h"
#include "profile/history.h"
#include "profile/ticks.h"

#include <math.h>
#include <signal.h>

#define LONGEST_JOB_NS (60 * SECOND_NS)

enum {
    LEAST_GROWTH_PERCENT = 2,
    FEWEST_IN_REST = 100, /* A few stacks that each allocate once are just a program at work. */
};

struct judge {
    const struct profile *profile;
    struct series_table table;
    bool *is_judged; /* By process id. */
    uint64_t *gains; /* By site id, as in the table. */
    /* Likewise. Sites are large, and each pass over them would miss the cache. */
    struct process_id *processes;
    uint8_t *spaces;
    uint32_t judged, brief, jobs;
};

/* The sites of one group in one process. */
struct part {
    uint32_t *sites;
    size_t count;
    struct trend trend;
};

bool growth_was_cut_short(const struct process *process)
{
    if (process->ending == ENDING_KILLED)
        return process->ending_code != SIGPIPE;
    return process->origin == ORIGIN_FORKED && process->ending == ENDING_EXITED &&
           process->ending_code != 0;
}

/* Like the compilers of a build, which all grow until they are done. */
static bool is_job(const struct profile *profile, const struct process *process, uint32_t runs)
{
    uint64_t life_ns = process->end_ns - process->start_ns;
    return process->end_ns && !growth_was_cut_short(process) && life_ns < LONGEST_JOB_NS &&
           life_ns < profile->duration_ns / (runs > 1 ? 2 : 5);
}

static void judge_init(struct judge *judge, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    *judge = (struct judge){.profile = profile,
                            .is_judged = g_new0(bool, profile->processes->len),
                            .gains = g_new0(uint64_t, profile->sites->len + 1)};
    series_table_init(&judge->table, selection);
    uint32_t count = profile->sites->len;
    judge->processes = g_new0(struct process_id, count + 1);
    judge->spaces = g_new0(uint8_t, count);
    for (struct site_id id = {0}; id.index < count; id.index++) {
        judge->processes[id.index] = profile_site(profile, id)->process;
        judge->spaces[id.index] = profile_site(profile, id)->space;
    }
    judge->processes[count] = judge->processes[judge->table.rest_site.index];
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        gpointer program = (gpointer)profile_process(profile, id)->executable;
        g_hash_table_insert(runs, program,
                            GUINT_TO_POINTER(1 + g_hash_table_contains(runs, program)));
    }
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        const GArray *times = judge->table.times[id.index];
        if (!selection_has_process(selection, id))
            continue;
        if (!times || times->len < HISTORY_FEWEST_TICKS)
            judge->brief += growth_was_cut_short(process) && (times || !selection->window.ticks);
        else if (!selection->processes && !profile->log &&
                 is_job(profile, process,
                        GPOINTER_TO_UINT(g_hash_table_lookup(runs, process->executable))))
            judge->jobs++;
        else
            judge->judged += judge->is_judged[id.index] = true;
    }
}

static void judge_deinit(struct judge *judge)
{
    series_table_deinit(&judge->table);
    g_free(judge->is_judged);
    g_free(judge->gains);
    g_free(judge->processes);
    g_free(judge->spaces);
}

static struct process_id process_of(const struct judge *judge, uint32_t site)
{
    return judge->processes[site];
}

static bool is_suspect(const struct judge *judge, uint32_t site)
{
    return judge->table.last_rows[site] && judge->is_judged[process_of(judge, site).index];
}

static bool grows(const struct trend *trend)
{
    return trend->gain && !trend->levelled;
}

static struct trend trend_of_sites(const struct judge *judge, const uint32_t *sites, size_t count)
{
    uint32_t rises = 0;
    for (size_t i = 0; i < count && rises < TREND_FEWEST_STEPS; i++)
        rises += series_moves(&judge->table, sites[i]).rises;
    if (rises < TREND_FEWEST_STEPS)
        return (struct trend){0};
    uint64_t live[TREND_MOST_POINTS];
    series_sum(&judge->table, sites, count, live);
    const GArray *times = judge->table.times[process_of(judge, sites[0]).index];
    return trend_of_series((const uint64_t *)times->data, live, times->len);
}

/* Moves to the front the sites that grow alone, and if asked those that fell at most once. */
static size_t sift(const struct judge *judge, struct part part, bool keeps_calm)
{
    size_t kept = 0;
    for (size_t i = 0; i < part.count; i++) {
        uint32_t site = part.sites[i];
        if (!keeps_calm || series_moves(&judge->table, site).falls > 1) {
            struct trend alone = trend_of_sites(judge, &site, 1);
            if (!grows(&alone))
                continue;
        }
        part.sites[i] = part.sites[kept];
        part.sites[kept++] = site;
    }
    return kept;
}

/* Returns the sites that the trend is about. */
static struct part judge_part(const struct judge *judge, struct part all)
{
    all.trend = trend_of_sites(judge, all.sites, all.count);
    struct part some = all;
    for (int round = 0; round < 2 && !grows(&some.trend) && some.count > 1; round++) {
        size_t kept = sift(judge, some, round == 0);
        if (kept < some.count)
            some = (struct part){some.sites, kept, trend_of_sites(judge, some.sites, kept)};
    }
    return grows(&some.trend) ? some : all;
}

/* Lower is graver. */
static int standing(const struct trend *trend)
{
    return trend->levelled ? 2 : trend->stopped || trend->freed;
}

static int compare_trends(const struct trend *a, const struct trend *b)
{
    return standing(a) != standing(b) ? standing(a) - standing(b)
                                      : (a->gain < b->gain) - (a->gain > b->gain);
}

static bool went_alongside(const struct trend *trend, const struct trend *other)
{
    uint64_t slack_ns = (other->until_ns - other->since_ns) / 4;
    return standing(trend) == standing(other) &&
           (uint64_t)llabs((int64_t)(trend->since_ns - other->since_ns)) <= slack_ns &&
           (uint64_t)llabs((int64_t)(trend->until_ns - other->until_ns)) <= slack_ns;
}

/* By how far each site rose. */
static void share_gain(struct judge *judge, const struct part *part)
{
    double total = 0;
    for (size_t i = 0; i < part->count; i++) {
        judge->gains[part->sites[i]] = series_rise(&judge->table, part->sites[i], &part->trend);
        total += (double)judge->gains[part->sites[i]];
    }
    for (size_t i = 0; i < part->count; i++) {
        double share = total > 0 ? (double)judge->gains[part->sites[i]] / total : i == 0;
        judge->gains[part->sites[i]] =
            (uint64_t)MIN(ceil((double)part->trend.gain * share), 0x1p63);
    }
}

/* The figures are those of the process where it is gravest, and of any that grew alongside. */
static struct grower judge_group(struct judge *judge, uint32_t *sites, size_t count)
{
    g_autoptr(GArray) parts = NULL;
    struct trend best = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               process_of(judge, sites[end]).index == process_of(judge, sites[first]).index)
            end++;
        struct part part = judge_part(judge, (struct part){sites + first, end - first, {0}});
        if (!part.trend.gain)
            continue;
        parts = g_array_append_val(parts ?: g_array_new(FALSE, FALSE, sizeof part), part);
        best = !best.gain || compare_trends(&part.trend, &best) < 0 ? part.trend : best;
    }
    struct grower grower = {.trend = best};
    grower.trend.gain = grower.trend.reached = 0;
    uint32_t alongside = 0;
    for (uint32_t i = 0; parts && i < parts->len; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);
        grower.processes += part->trend.levelled == best.levelled;
        if (!went_alongside(&part->trend, &best))
            continue;
        alongside++;
        grower.trend.gain += part->trend.gain;
        grower.trend.since_ns = MIN(grower.trend.since_ns, part->trend.since_ns);
        grower.trend.until_ns = MAX(grower.trend.until_ns, part->trend.until_ns);
        grower.trend.reached += part->trend.reached;
        share_gain(judge, part);
    }
    grower.summed = alongside > 1;
    grower.processes = grower.summed ? alongside : grower.processes;
    return grower;
}

/* Returns, by rank, the growers without their entries. */
static GHashTable *judge_groups(struct judge *judge, const struct ranking *ranking)
{
    g_autofree uint32_t *firsts = g_new0(uint32_t, ranking->count + 1);
    g_autofree uint32_t *nexts = g_new(uint32_t, judge->profile->sites->len);
    for (uint32_t site = judge->profile->sites->len; site-- > 1;) {
        if (ranking->site_ranks[site] && is_suspect(judge, site)) {
            nexts[site] = firsts[ranking->site_ranks[site]];
            firsts[ranking->site_ranks[site]] = site;
        }
    }
    GHashTable *growers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree uint32_t *sites = g_new(uint32_t, judge->profile->sites->len);
    for (uint32_t rank = 1; rank <= ranking->count; rank++) {
        size_t count = 0;
        for (uint32_t site = firsts[rank]; site; site = nexts[site])
            sites[count++] = site;
        struct grower grower = judge_group(judge, sites, count);
        if (grower.trend.gain)
            g_hash_table_insert(growers, GUINT_TO_POINTER(rank), copy_of(&grower, sizeof grower));
    }
    return growers;
}

struct trend *growth_trends(const struct selection *selection, const struct ranking *ranking)
{
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, &(struct selection){selection->profile, .window = selection->window});
    g_autoptr(GHashTable) growers = judge_groups(&judge, ranking);
    struct trend *trends = g_new0(struct trend, ranking->count + 1);
    for (uint32_t i = 0; i < ranking->count; i++) {
        const struct grower *grower = g_hash_table_lookup(growers, GUINT_TO_POINTER(i + 1));
        trends[i] = grower ? grower->trend : trends[i];
    }
    return trends;
}

bool growth_goes_on(const struct entry *entry, const struct trend *trend)
{
    uint64_t live = entry->account.live;
    return trend->gain && !standing(trend) && live >= trend->reached / 2 &&
           trend->gain >= live / 100 * LEAST_GROWTH_PERCENT;
}

bool growth_was_loading(const struct selection *selection, const struct entry *entry,
                        const struct trend *trend)
{
    struct process_id id = selection_site(selection, entry->heaviest)->process;
    return entry->heading.loading &&
           (standing(trend) || profile_process(selection->profile, id)->ending == ENDING_EXITED);
}

bool *growth_of_entries(const struct selection *selection, const struct ranking *ranking)
{
    g_autofree struct trend *trends = growth_trends(selection, ranking);
    bool *growing = g_new0(bool, ranking->count);
    for (size_t i = 0; i < ranking->count; i++)
        growing[i] = growth_goes_on(&ranking->entries[i], &trends[i]) &&
                     !growth_was_loading(selection, &ranking->entries[i], &trends[i]);
    return growing;
}

static void add_grower(struct growth *growth, struct grower grower)
{
    grower.entry.account = (struct account){0};
    g_array_append_val(grower.trend.levelled ? growth->levelled : growth->growers, grower);
}

static bool is_loading(struct paths *paths, uint32_t site)
{
    return places_have_scripts(paths->places) &&
           headings_find(&paths->headings, profile_site(paths->profile, (struct site_id){site}))
               .loading;
}

/* Growth can be spread so thinly that no group shows it. `suspects` are the other groups' sites. */
static void add_rest(struct growth *growth, struct judge *judge, struct paths *paths,
                     const struct selection *selection, const uint64_t *suspects)
{
    uint32_t unsampled = judge->profile->sites->len, count = 0, gainers = 0;
    bool has_unsampled =
        selection->space == SPACE_HEAP && !selection->stacks && is_suspect(judge, unsampled);
    g_autofree uint32_t *sites = g_new(uint32_t, unsampled + 1);
    for (uint32_t site = 1; site < unsampled; site++)
        if (suspects[site] && !is_loading(paths, site))
            sites[count++] = site;
    if (has_unsampled)
        sites[count++] = unsampled;
    struct grower rest = judge_group(judge, sites, count);
    rest.entry.heaviest = has_unsampled ? judge->table.rest_site : (struct site_id){0};
    for (uint32_t i = 0; i < count; i++) {
        gainers += judge->gains[sites[i]] ? sites[i] == unsampled ? FEWEST_IN_REST : 1 : 0;
        if (sites[i] < unsampled &&
            judge->gains[sites[i]] > judge->gains[rest.entry.heaviest.index])
            rest.entry.heaviest.index = sites[i];
    }
    if (gainers < FEWEST_IN_REST ||
        rest.trend.gain < rest.trend.reached / 100 * LEAST_GROWTH_PERCENT)
        return;
    rest.entry.value = rest.trend.gain;
    rest.entry.place = rest.entry.heading.place = places_named(paths->places, WINDOW_REST);
    rest.space = selection->space;
    rest.is_rest = true;
    add_grower(growth, rest);
}

static void add_space(struct growth *growth, struct judge *judge, struct paths *paths,
                      struct ranking_query query)
{
    const struct profile *profile = judge->profile;
    g_autofree uint64_t *suspects = g_new0(uint64_t, profile->sites->len);
    bool any = query.selection.space == SPACE_HEAP;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        any |= suspects[id.index] = judge->spaces[id.index] == query.selection.space &&
                                    is_suspect(judge, id.index) &&
                                    selection_has_site(&query.selection, profile_site(profile, id));
    if (!any)
        return;
    CLEANUP(ranking_deinit) struct ranking groups = {0};
    query.values = suspects;
    ranking_init(&groups, paths, &query);
    g_autoptr(GHashTable) growers = judge_groups(judge, &groups);

    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    query.values = judge->gains;
    ranking_init(&ranking, paths, &query);
    bool by_code = query.by == BY_STACK || query.by == BY_LINE || query.by == BY_FUNCTION;
    g_autoptr(GPtrArray) strands =
        by_code ? callers_of_entries(paths, &query, &ranking, ranking.count) : NULL;
    for (size_t i = 0; i < ranking.count; i++) {
        uint32_t rank = groups.site_ranks[ranking.entries[i].heaviest.index];
        struct grower *grower = g_hash_table_lookup(growers, GUINT_TO_POINTER(rank));
        grower->entry = ranking.entries[i];
        grower->space = query.selection.space;
        grower->strands = strands ? g_array_ref(strands->pdata[i]) : NULL;
        add_grower(growth, *grower);
    }
    for (uint32_t site = 1; site < profile->sites->len; site++) {
        const struct grower *grower =
            suspects[site] ? g_hash_table_lookup(growers, GUINT_TO_POINTER(groups.site_ranks[site]))
                           : NULL;
        suspects[site] &= !grower;
        if (grower && grows(&grower->trend))
            growth->site_gains[site] = judge->gains[site];
    }
    add_rest(growth, judge, paths, &query.selection, suspects);
}

static int compare_growers(const void *left, const void *right)
{
    return compare_trends(&((const struct grower *)left)->trend,
                          &((const struct grower *)right)->trend);
}

static void clear_grower(void *grower)
{
    g_clear_pointer(&((struct grower *)grower)->strands, g_array_unref);
}

void growth_init(struct growth *growth, struct paths *paths, const struct selection *selection,
                 enum grouping by)
{
    CLEANUP(judge_deinit) struct judge judge;
    judge_init(&judge, selection);
    *growth = (struct growth){g_array_new(FALSE, FALSE, sizeof(struct grower)),
                              g_array_new(FALSE, FALSE, sizeof(struct grower)),
                              g_new0(uint64_t, selection->profile->sites->len),
                              judge.judged,
                              judge.brief,
                              judge.jobs};
    g_array_set_clear_func(growth->growers, clear_grower);
    g_array_set_clear_func(growth->levelled, clear_grower);
    struct ranking_query query = {*selection, METRIC_LIVE, .by = by, .top = SIZE_MAX};
    do
        add_space(growth, &judge, paths, query);
    while (selection->space == SPACE_HEAP && ++query.selection.space < SPACE_COUNT);
    g_array_sort(growth->growers, compare_growers);
    g_array_sort(growth->levelled, compare_growers);
}

void growth_deinit(struct growth *growth)
{
    g_clear_pointer(&growth->growers, g_array_unref);
    g_clear_pointer(&growth->levelled, g_array_unref);
    g_clear_pointer(&growth->site_gains, g_free);
}

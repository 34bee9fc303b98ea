#include "analysis/growth.h"

#include "analysis/callers.h"
#include "analysis/history.h"
#include "base/cleanup.h"

enum { LEAST_GROWTH_PERCENT = 2 };

struct verdict {
    struct trend trend;
    uint32_t processes;
    bool summed;
};

/* `members` holds indexes of rows that follow the clock. */
static struct trend trend_of_rows(const struct history *history, const struct history_clock *clock,
                                  const GArray *members)
{
    uint64_t sum[HISTORY_MOST_MOMENTS] = {0}, kept = 0;
    for (uint32_t i = 0; i < members->len; i++) {
        const struct history_row *row = history_row(history, g_array_index(members, uint32_t, i));
        for (size_t moment = 0; moment < clock->count; moment++)
            sum[moment] += row->live[moment];
        kept += row->kept;
    }
    struct trend trend = trend_of_series(clock->times_ns, sum, clock->count);
    /* What went with a process that others outlived was not freed. */
    trend.freed &= kept < trend.reached / 2;
    return trend;
}

/* `members` keeps those that the trend is about. */
static struct trend judge_rows(const struct history *history, GArray *members)
{
    const struct history_clock *clock =
        history_clock_of(history, g_array_index(members, uint32_t, 0));
    struct trend together = trend_of_rows(history, clock, members);
    if (together.gain || members->len == 1)
        return together;
    for (uint32_t i = members->len; i-- > 0;) {
        const struct history_row *row = history_row(history, g_array_index(members, uint32_t, i));
        if (!trend_of_series(clock->times_ns, row->live, clock->count).gain)
            g_array_remove_index_fast(members, i);
    }
    return trend_of_rows(history, clock, members);
}

static double rise_of(const struct history *history, uint32_t row, const struct trend *trend)
{
    const struct history_clock *clock = history_clock_of(history, row);
    double rise = 0;
    for (size_t i = 0; i < clock->count; i++) {
        double live = (double)history_row(history, row)->live[i];
        rise += clock->times_ns[i] == trend->until_ns   ? live
                : clock->times_ns[i] == trend->since_ns ? -live
                                                        : 0;
    }
    return MAX(rise, 0);
}

static uint32_t count_risen_processes(const struct history *history, const struct profile *profile,
                                      const GArray *members, const struct trend *trend)
{
    g_autoptr(GHashTable) risen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < members->len; i++) {
        uint32_t row = g_array_index(members, uint32_t, i);
        struct process_id process = profile_site(profile, history_row(history, row)->site)->process;
        if (rise_of(history, row, trend) > 0)
            g_hash_table_add(risen, GUINT_TO_POINTER(process.index));
    }
    return MAX(g_hash_table_size(risen), 1);
}

/* Takes the rows of the last clock out of a group. */
static GArray *take_last_clock(const struct history *history, GArray *group)
{
    const uint32_t *rows = (const uint32_t *)group->data;
    uint32_t first = group->len - 1;
    while (first > 0 &&
           history_row(history, rows[first - 1])->clock == history_row(history, rows[first])->clock)
        first--;
    GArray *members = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(members, rows + first, group->len - first);
    g_array_set_size(group, first);
    return members;
}

static bool matters_more(const struct trend *trend, const struct trend *other)
{
    if (other->gain && trend_is_lasting(trend) != trend_is_lasting(other))
        return trend_is_lasting(trend);
    if (other->gain && trend->freed != other->freed)
        return other->freed;
    return trend->gain > other->gain;
}

/* Shares a group's gain among its rows, by how far each rose. */
static void share_gain(const struct history *history, const GArray *members,
                       const struct trend *trend, uint64_t *gains)
{
    double rise = 0;
    for (uint32_t i = 0; i < members->len; i++)
        rise += rise_of(history, g_array_index(members, uint32_t, i), trend);
    for (uint32_t i = 0; i < members->len; i++) {
        uint32_t row = g_array_index(members, uint32_t, i);
        double share = rise > 0 ? rise_of(history, row, trend) / rise : 1.0 / members->len;
        gains[row] = (uint64_t)((double)trend->gain * share + 0.5);
    }
}

/* Empties `group`. `gains`, unless NULL, gets each row's part. */
static struct verdict judge_group(const struct history *history, const struct profile *profile,
                                  GArray *group, uint64_t *gains)
{
    struct verdict verdict = {0};
    g_autoptr(GArray) best = NULL;
    uint32_t in_best = 0;
    while (group->len > 0) {
        g_autoptr(GArray) members = take_last_clock(history, group);
        struct trend trend = judge_rows(history, members);
        if (!trend.gain)
            continue;
        uint32_t risen = count_risen_processes(history, profile, members, &trend);
        verdict.processes += risen;
        if (!matters_more(&trend, &verdict.trend))
            continue;
        g_clear_pointer(&best, g_array_unref);
        best = g_steal_pointer(&members);
        verdict.trend = trend;
        in_best = risen;
    }
    verdict.summed = in_best > 1;
    verdict.processes = verdict.summed ? in_best : verdict.processes;
    if (best && gains)
        share_gain(history, best, &verdict.trend, gains);
    return verdict;
}

/* `ranks` holds each row's group, from one. */
static struct verdict *judge_groups(const struct history *history, const struct profile *profile,
                                    const uint32_t *ranks, size_t group_count, uint64_t *gains)
{
    g_autofree GArray **members = g_new0(GArray *, group_count + 1);
    for (uint32_t row = 0; row < history->rows->len; row++) {
        if (!members[ranks[row]])
            members[ranks[row]] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_array_append_val(members[ranks[row]], row);
    }
    struct verdict *verdicts = g_new0(struct verdict, group_count + 1);
    for (size_t i = 0; i < group_count; i++) {
        g_autoptr(GArray) group = members[i + 1];
        if (group)
            verdicts[i] = judge_group(history, profile, group, gains);
    }
    return verdicts;
}

struct trend *growth_trends(const struct profile *profile, const struct ranking *ranking)
{
    CLEANUP(history_deinit) struct history history = {0};
    history_init(&history, profile, ranking->site_ranks, false);
    g_autofree uint32_t *ranks = g_new(uint32_t, history.rows->len + 1);
    for (uint32_t row = 0; row < history.rows->len; row++)
        ranks[row] = ranking->site_ranks[history_row(&history, row)->site.index];
    g_autofree struct verdict *verdicts =
        judge_groups(&history, profile, ranks, ranking->count, NULL);
    struct trend *trends = g_new0(struct trend, ranking->count + 1);
    for (size_t i = 0; i < ranking->count; i++)
        trends[i] = verdicts[i].trend;
    return trends;
}

bool *growth_of_entries(const struct profile *profile, const struct ranking *ranking)
{
    g_autofree struct trend *trends = growth_trends(profile, ranking);
    bool *growing = g_new0(bool, ranking->count);
    for (size_t i = 0; i < ranking->count; i++) {
        uint64_t live = ranking->entries[i].account.live;
        growing[i] = trends[i].gain && !trends[i].freed && live >= trends[i].reached / 2 &&
                     trends[i].gain >= live / 100 * LEAST_GROWTH_PERCENT;
    }
    return growing;
}

static void history_of_selection(struct history *history, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    g_autofree uint32_t *wanted = g_new0(uint32_t, profile->sites->len);
    for (uint32_t i = 1; i < profile->samples->len; i++) {
        struct site_id site = profile_sample(profile, i)->site;
        wanted[site.index] = selection_has_site(selection, profile_site(profile, site));
    }
    history_init(history, profile, wanted, selection->processes != NULL);
}

/* The view's sites are the history's rows, so that a ranking by live bytes groups any weights. */
static void view_init(struct profile *view, const struct profile *profile,
                      const struct history *history)
{
    *view = *profile;
    view->sites = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct site)), 1);
    for (uint32_t row = 0; row < history->rows->len; row++) {
        struct site site = *profile_site(profile, history_row(history, row)->site);
        site.account = (struct account){.live = 1};
        profile_add_site(view, site);
    }
}

static int compare_freed(const void *left, const void *right)
{
    return ((const struct grower *)left)->trend.freed - ((const struct grower *)right)->trend.freed;
}

void growth_init(struct growth *growth, struct paths *paths, const struct selection *selection,
                 enum grouping by)
{
    CLEANUP(history_deinit) struct history history = {0};
    history_of_selection(&history, selection);
    growth->brief_processes = history.brief_processes;
    struct profile view;
    view_init(&view, selection->profile, &history);
    const struct profile *whole = paths->profile;
    paths->profile = &view;
    struct ranking_query query = {
        .selection = {.profile = &view}, .metric = METRIC_LIVE, .by = by, .top = SIZE_MAX};

    CLEANUP(ranking_deinit) struct ranking groups = {0};
    ranking_init(&groups, paths, &query);
    g_autofree uint64_t *gains = g_new0(uint64_t, history.rows->len + 1);
    g_autofree struct verdict *verdicts =
        judge_groups(&history, selection->profile, groups.site_ranks + 1, groups.count, gains);
    for (uint32_t row = 0; row < history.rows->len; row++)
        profile_site(&view, (struct site_id){row + 1})->account.live = gains[row];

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
        struct verdict verdict = verdicts[groups.site_ranks[entry.heaviest.index] - 1];
        struct grower grower = {verdict.trend, entry, verdict.processes, verdict.summed,
                                strands ? g_array_ref(strands->pdata[i]) : NULL};
        grower.entry.heaviest = history_row(&history, entry.heaviest.index - 1)->site;
        grower.entry.account = (struct account){0};
        g_array_append_val(growth->growers, grower);
    }
    g_array_sort(growth->growers, compare_freed);
    growth->site_gains = g_new0(uint64_t, selection->profile->sites->len);
    for (uint32_t row = 0; row < history.rows->len; row++)
        growth->site_gains[history_row(&history, row)->site.index] += gains[row];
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

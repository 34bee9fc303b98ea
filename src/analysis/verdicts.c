#include "analysis/verdicts.h"

enum {
    LEAST_OF_CROWD_DIVISOR = 5, /* A smaller part of its gain may have come all at once. */
    SLIVER_DIVISOR = 10,
};

void evidence_init(struct evidence *evidence, const struct profile *profile, const uint32_t *wanted,
                   bool chosen)
{
    evidence->profile = profile;
    history_init(&evidence->history, profile, wanted, chosen);
    crowd_init(&evidence->crowd, &evidence->history, profile);
}

void evidence_deinit(struct evidence *evidence)
{
    crowd_deinit(&evidence->crowd);
    history_deinit(&evidence->history);
}

struct site_id evidence_site(const struct evidence *evidence, size_t suspect)
{
    size_t rows = evidence->history.rows->len;
    return suspect < rows ? history_row(&evidence->history, suspect)->site
                          : crowd_member(&evidence->crowd, suspect - rows)->site;
}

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
    const uint64_t *live = history_row(history, row)->live;
    uint64_t last = live[history_moment_at(clock, trend->until_ns)];
    return (double)(last - MIN(last, live[history_moment_at(clock, trend->since_ns)]));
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

/* Empties `group`. `gains` gets each row's part. */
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
    if (best)
        share_gain(history, best, &verdict.trend, gains);
    return verdict;
}

/* A group's part in the crowd. */
struct stake {
    uint64_t held;
    uint64_t seen; /* The rise of those members whose rows were found to grow. */
    uint64_t other_gain, other_reached; /* Of its growing rows that are not members. */
    GHashTable *processes;              /* What each holds, by id, */
    struct process_id latest;           /* but for what this one */
    uint64_t unsettled;                 /* has just added. */
    bool prevails;                      /* Over what the rows showed. */
};

/* A process's sites mostly lie together, so the table is seldom touched. */
static void stake_settle(struct stake *stake)
{
    if (!stake->unsettled)
        return;
    if (!stake->processes)
        stake->processes = g_hash_table_new(NULL, NULL);
    gpointer process = GUINT_TO_POINTER(stake->latest.index);
    gsize held = GPOINTER_TO_SIZE(g_hash_table_lookup(stake->processes, process));
    g_hash_table_insert(stake->processes, process, GSIZE_TO_POINTER(held + stake->unsettled));
    stake->unsettled = 0;
}

static void stake_add_member(struct stake *stake, const struct crowd_member *member)
{
    if (member->process.index != stake->latest.index)
        stake_settle(stake);
    stake->latest = member->process;
    stake->unsettled += member->held;
    stake->held += member->held;
}

static void stake_add_row(struct stake *stake, const struct evidence *evidence, uint32_t index,
                          uint64_t gain)
{
    const struct history *history = &evidence->history;
    const struct crowd *crowd = &evidence->crowd;
    const struct history_row *row = history_row(history, index);
    if (row->clock != crowd->clock)
        return;
    if (!crowd->outside[row->site.index]) {
        stake->seen += (uint64_t)rise_of(history, index, &crowd->trend);
    } else {
        stake->other_gain += gain;
        stake->other_reached +=
            row->live[history_moment_at(history_clock_of(history, index), crowd->trend.until_ns)];
    }
}

/* Leaves out the likes of a shell, which hold far less than the others. */
static uint32_t count_holders(struct stake *stake)
{
    stake_settle(stake);
    uint64_t mean = stake->held / g_hash_table_size(stake->processes);
    uint32_t count = 0;
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, stake->processes);
    for (gpointer held; g_hash_table_iter_next(&processes, NULL, &held);)
        count += GPOINTER_TO_SIZE(held) >= mean / 2;
    return count;
}

static struct verdict verdict_of_stake(const struct crowd *crowd, struct stake *stake,
                                       uint64_t gain)
{
    uint32_t processes = count_holders(stake);
    struct verdict verdict = {crowd->trend, processes, processes > 1};
    verdict.trend.gain = gain + stake->other_gain;
    verdict.trend.reached = MIN(stake->held, crowd->trend.reached) + stake->other_reached;
    return verdict;
}

/* Returns how much of the crowd's gain the group's verdict accounts for. */
static uint64_t weigh_stake(const struct crowd *crowd, struct stake *stake, struct verdict *verdict)
{
    uint64_t sure = crowd_sure_gain(crowd, stake->held);
    if (sure <= crowd->trend.gain / LEAST_OF_CROWD_DIVISOR ||
        sure - sure / SLIVER_DIVISOR <= stake->seen)
        return stake->seen;
    struct verdict better = verdict_of_stake(crowd, stake, sure);
    stake->prevails = matters_more(&better.trend, &verdict->trend);
    if (stake->prevails)
        *verdict = better;
    return sure;
}

static void share_crowd(const struct evidence *evidence, const uint32_t *ranks,
                        const struct stake *stakes, uint64_t *gains)
{
    const struct crowd *crowd = &evidence->crowd;
    size_t rows = evidence->history.rows->len;
    for (size_t i = 0; i < evidence_count(evidence); i++) {
        const struct stake *stake = &stakes[ranks[i]];
        if (!stake->prevails || (i >= rows && crowd_member(crowd, i - rows)->nameless))
            continue;
        if (i >= rows)
            gains[i] =
                (uint64_t)((double)crowd_sure_gain(crowd, stake->held) *
                               (double)crowd_member(crowd, i - rows)->held / (double)stake->held +
                           0.5);
        else if (!crowd->outside[evidence_site(evidence, i).index] ||
                 history_row(&evidence->history, i)->clock != crowd->clock)
            gains[i] = 0;
    }
}

static void judge_crowd(struct verdicts *verdicts, const struct evidence *evidence,
                        const uint32_t *ranks, size_t group_count)
{
    const struct crowd *crowd = &evidence->crowd;
    uint32_t rows = evidence->history.rows->len;
    g_autofree struct stake *stakes = g_new0(struct stake, group_count + 1);
    struct stake all = {0};
    uint64_t largest = 0, explained = 0;
    for (uint32_t i = 0; i < crowd->members->len; i++) {
        const struct crowd_member *member = crowd_member(crowd, i);
        if (!ranks[rows + i])
            continue;
        if (!member->nameless)
            stake_add_member(&stakes[ranks[rows + i]], member);
        stake_add_member(&all, member);
        if (member->held > largest)
            verdicts->largest_of_rest = member->site;
        largest = MAX(largest, member->held);
    }
    for (uint32_t row = 0; row < rows; row++)
        if (verdicts->gains[row])
            stake_add_row(&stakes[ranks[row]], evidence, row, verdicts->gains[row]);
    for (size_t i = 0; i < group_count; i++) {
        explained += weigh_stake(crowd, &stakes[i + 1], &verdicts->of_groups[i]);
        g_clear_pointer(&stakes[i + 1].processes, g_hash_table_unref);
    }
    share_crowd(evidence, ranks, stakes, verdicts->gains);

    uint64_t sure = crowd_sure_gain(crowd, all.held);
    if (sure > explained + crowd->trend.gain / SLIVER_DIVISOR) {
        verdicts->rest = verdict_of_stake(crowd, &all, sure - explained);
        verdicts->rest.trend.reached -= MIN(explained, verdicts->rest.trend.reached);
    }
    g_clear_pointer(&all.processes, g_hash_table_unref);
}

void verdicts_init(struct verdicts *verdicts, const struct evidence *evidence,
                   const uint32_t *ranks, size_t group_count)
{
    const struct history *history = &evidence->history;
    *verdicts = (struct verdicts){.of_groups = g_new0(struct verdict, group_count + 1),
                                  .gains = g_new0(uint64_t, evidence_count(evidence) + 1)};
    g_autofree GArray **members = g_new0(GArray *, group_count + 1);
    for (uint32_t row = 0; row < history->rows->len; row++) {
        if (!members[ranks[row]])
            members[ranks[row]] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_array_append_val(members[ranks[row]], row);
    }
    for (size_t i = 0; i < group_count; i++) {
        g_autoptr(GArray) group = members[i + 1];
        if (group)
            verdicts->of_groups[i] =
                judge_group(history, evidence->profile, group, verdicts->gains);
    }
    if (evidence->crowd.members->len)
        judge_crowd(verdicts, evidence, ranks, group_count);
}

void verdicts_deinit(struct verdicts *verdicts)
{
    g_free(verdicts->of_groups);
    g_free(verdicts->gains);
}

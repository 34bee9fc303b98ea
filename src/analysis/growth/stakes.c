#include "analysis/growth/stakes.h"

enum {
    LEAST_OF_CROWD_DIVISOR = 5, /* A smaller part of its gain may have come all at once. */
    SLIVER_DIVISOR = 10,
};

/* A group's part in the crowd. */
struct stake {
    uint64_t held;
    uint64_t seen; /* The rise of those members whose rows were found to grow. */
    uint64_t other_gain, other_reached; /* Of its rows that are not members. */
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
        stake->seen += gain ? (uint64_t)history_rise(history, index, &crowd->trend) : 0;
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
    stake->prevails = trend_matters_more(&better.trend, &verdict->trend);
    if (stake->prevails)
        *verdict = better;
    return sure;
}

static void share_crowd(const struct evidence *evidence, const uint32_t *ranks,
                        const struct stake *stakes, uint64_t *gains)
{
    const struct crowd *crowd = &evidence->crowd;
    uint32_t rows = evidence->history.rows->len;
    for (uint32_t i = 0; i < rows; i++) {
        const struct history_row *row = history_row(&evidence->history, i);
        if (stakes[ranks[i]].prevails &&
            (row->clock != crowd->clock || !crowd->outside[row->site.index]))
            gains[i] = 0;
    }
    for (uint32_t i = 0; i < crowd->members->len; i++) {
        const struct crowd_member *member = crowd_member(crowd, i);
        const struct stake *stake = &stakes[ranks[rows + i]];
        if (!stake->prevails || member->nameless)
            continue;
        double gain = (double)crowd_sure_gain(crowd, stake->held);
        gains[rows + i] = (uint64_t)(gain * (double)member->held / (double)stake->held + 0.5);
    }
}

void stakes_judge(struct verdicts *verdicts, const struct evidence *evidence, const uint32_t *ranks,
                  size_t group_count)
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

#include "analysis/growth/verdicts.h"

#include "analysis/growth/stakes.h"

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
    trend_note_kept(&trend, kept);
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

static uint32_t count_risen_processes(const struct history *history, const struct profile *profile,
                                      const GArray *members, const struct trend *trend)
{
    g_autoptr(GHashTable) risen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < members->len; i++) {
        uint32_t row = g_array_index(members, uint32_t, i);
        struct process_id process = profile_site(profile, history_row(history, row)->site)->process;
        if (history_rise(history, row, trend) > 0)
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

/* Shares a group's gain among its rows, by how far each rose. */
static void share_gain(const struct history *history, const GArray *members,
                       const struct trend *trend, uint64_t *gains)
{
    double rise = 0;
    for (uint32_t i = 0; i < members->len; i++)
        rise += history_rise(history, g_array_index(members, uint32_t, i), trend);
    for (uint32_t i = 0; i < members->len; i++) {
        uint32_t row = g_array_index(members, uint32_t, i);
        double share = rise > 0 ? history_rise(history, row, trend) / rise : 1.0 / members->len;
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
        if (!trend_matters_more(&trend, &verdict.trend))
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
        stakes_judge(verdicts, evidence, ranks, group_count);
}

void verdicts_deinit(struct verdicts *verdicts)
{
    g_free(verdicts->of_groups);
    g_free(verdicts->gains);
}

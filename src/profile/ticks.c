#include "profile/ticks.h"

#include "profile/totals.h"

enum { INSIGNIFICANT_DIVISOR = 256 };

/* The first tick at or after a time, or the table's length. */
static uint32_t tick_from(const struct profile *profile, uint64_t time_ns)
{
    uint32_t low = 1, high = profile->ticks->len;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (profile_tick(profile, middle)->elapsed_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t ticks_nearest(const struct profile *profile, uint64_t time_ns)
{
    uint32_t after = tick_from(profile, time_ns);
    if (after == profile->ticks->len)
        return after - 1;
    return time_ns - profile_tick(profile, after - 1)->elapsed_ns <=
                   profile_tick(profile, after)->elapsed_ns - time_ns
               ? after - 1
               : after;
}

uint64_t ticks_unsampled(const struct profile *profile, const struct tick *tick)
{
    uint64_t rest = tick->heap;
    for (uint32_t i = 0; i < tick->sample_count; i++)
        rest -= MIN(rest, profile_sample(profile, tick->first_sample + i)->live);
    return rest;
}

uint64_t ticks_end_of(const struct profile *profile, struct process_id id)
{
    uint64_t end_ns = profile_process(profile, id)->end_ns;
    if (end_ns)
        return end_ns;
    return ticks_stop_early(profile) ? profile->duration_ns : ticks_end_ns(profile);
}

/* Returns, by process id and for g_free(), whether it is more than a shell beside the largest. */
static bool *find_significant(const struct profile *profile)
{
    struct totals totals[SPACE_COUNT];
    totals_init(totals, &(struct selection){.profile = profile});
    bool *significant = g_new(bool, profile->processes->len);
    for (uint32_t i = 0; i < profile->processes->len; i++)
        significant[i] = totals[SPACE_HEAP].by_process[i].peak >=
                         totals[SPACE_HEAP].all.peak / INSIGNIFICANT_DIVISOR;
    totals_deinit(totals);
    return significant;
}

struct process_id *ticks_find_owners(const struct profile *profile)
{
    g_autofree bool *significant = find_significant(profile);
    uint32_t count = profile->ticks->len;
    struct process_id *owners = g_new0(struct process_id, count + 1);
    g_autofree int64_t *running = g_new0(int64_t, count + 1);
    /* Each process enters and leaves a running sum of ids, which is its id while it is alone. */
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        if (!significant[id.index])
            continue;
        uint32_t first = tick_from(profile, profile_process(profile, id)->start_ns);
        uint32_t after = MAX(first, tick_from(profile, ticks_end_of(profile, id) + 1));
        owners[first].index += id.index;
        owners[after].index -= id.index;
        running[first]++;
        running[after]--;
    }
    for (uint32_t i = 1; i < count; i++) {
        owners[i].index += owners[i - 1].index;
        running[i] += running[i - 1];
    }
    for (uint32_t i = 0; i < count; i++)
        if (running[i] != 1)
            owners[i].index = 0;
    return owners;
}

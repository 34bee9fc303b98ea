#include "formats/log/ticks.h"

#include "formats/folder/shortlist.h"
#include "formats/folder/timeline.h"

static struct activity activity_of(const struct profile *profile, struct site_id id)
{
    const struct account *done = &profile_site(profile, id)->account;
    return (struct activity){id, profile->ticks->len, done->allocations, done->allocated,
                             done->temporary};
}

/* For the tick that is added next. */
static void add_sites(struct profile *profile, struct tick *tick)
{
    struct candidate largest[TIMELINE_SAMPLES];
    struct candidate busiest[TIMELINE_BUSY];
    uint64_t large = 0;
    uint64_t busy = 0;
    struct activity all = {.tick = profile->ticks->len};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct account *done = &profile_site(profile, id)->account;
        if (profile_site(profile, id)->space != SPACE_HEAP)
            continue;
        if (done->live > 0)
            large = shortlist_offer(largest, large, TIMELINE_SAMPLES,
                                    (struct candidate){0, id.index, done->live});
        busy = shortlist_offer(busiest, busy, TIMELINE_BUSY,
                               (struct candidate){0, id.index, done->allocations});
        all.allocations += done->allocations;
        all.allocated += done->allocated;
        all.temporary += done->temporary;
    }
    tick->first_sample = profile->samples->len;
    tick->sample_count = (uint32_t)large;
    for (uint64_t i = 0; i < large; i++)
        profile_add_sample(profile, (struct sample){{largest[i].site}, largest[i].score});
    profile_add_activity(profile, all);
    for (uint64_t i = 0; i < busy; i++)
        profile_add_activity(profile, activity_of(profile, (struct site_id){busiest[i].site}));
}

/* `new_ticks` has each tick's new index, or zero if it went. */
static void renumber_activities(struct profile *profile, const uint32_t *new_ticks)
{
    uint32_t kept = 1;
    for (uint32_t i = 1; i < profile->activities->len; i++) {
        struct activity activity = *profile_activity(profile, i);
        if ((activity.tick = new_ticks[activity.tick]))
            *profile_activity(profile, kept++) = activity;
    }
    g_array_set_size(profile->activities, kept);
}

/* Keeps the first tick in each of half as many equal stretches of time, and the last of all. */
static void thin(struct profile *profile, uint64_t elapsed_ns)
{
    uint64_t stretch_ns = elapsed_ns / (TIMELINE_SEALED / 2) + 1;
    uint32_t ticks = 1;
    uint32_t samples = 1;
    uint64_t high = 0;
    g_autofree uint32_t *new_ticks = g_new0(uint32_t, profile->ticks->len);
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        struct tick tick = *profile_tick(profile, i);
        high = MAX(high, tick.heap_high);
        if (ticks > 1 && i + 1 < profile->ticks->len &&
            tick.elapsed_ns / stretch_ns ==
                profile_tick(profile, ticks - 1)->elapsed_ns / stretch_ns)
            continue;
        memmove(profile_sample(profile, samples), profile_sample(profile, tick.first_sample),
                tick.sample_count * sizeof(struct sample));
        tick.first_sample = samples;
        tick.heap_high = high;
        high = 0;
        samples += tick.sample_count;
        new_ticks[i] = ticks;
        *profile_tick(profile, ticks++) = tick;
    }
    g_array_set_size(profile->ticks, ticks);
    g_array_set_size(profile->samples, samples);
    renumber_activities(profile, new_ticks);
}

uint64_t log_ticks_add(struct profile *profile, struct tick tick)
{
    if (profile->ticks->len > TIMELINE_SEALED)
        thin(profile, tick.elapsed_ns);
    add_sites(profile, &tick);
    profile_add_tick(profile, tick);
    uint64_t wait_ns = tick.elapsed_ns / TIMELINE_SEALED + 1;
    return tick.elapsed_ns + MIN(wait_ns, UINT64_MAX - tick.elapsed_ns);
}

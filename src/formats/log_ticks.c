#include "formats/log_ticks.h"

#include "formats/timeline.h"

static gint compare_samples(gconstpointer left, gconstpointer right)
{
    const struct sample *a = left;
    const struct sample *b = right;
    return (a->live < b->live) - (a->live > b->live);
}

static void add_samples(struct profile *profile, struct tick *tick)
{
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(struct sample));
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        struct sample sample = {id, site->account.live};
        if (site->space == SPACE_HEAP && sample.live > 0)
            g_array_append_val(samples, sample);
    }
    if (samples->len > TIMELINE_SAMPLES)
        g_array_sort(samples, compare_samples);
    tick->first_sample = profile->samples->len;
    tick->sample_count = MIN(samples->len, TIMELINE_SAMPLES);
    g_array_append_vals(profile->samples, samples->data, tick->sample_count);
}

static gint compare_activities(gconstpointer left, gconstpointer right)
{
    uint64_t a = ((const struct activity *)left)->allocations;
    uint64_t b = ((const struct activity *)right)->allocations;
    return (a < b) - (a > b);
}

static void add_activities(struct profile *profile, uint32_t tick)
{
    g_autoptr(GArray) busy = g_array_new(FALSE, FALSE, sizeof(struct activity));
    struct activity all = {.tick = tick};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct account *done = &profile_site(profile, id)->account;
        if (profile_site(profile, id)->space != SPACE_HEAP)
            continue;
        struct activity one = {id, tick, done->allocations, done->allocated, done->temporary};
        g_array_append_val(busy, one);
        all.allocations += one.allocations;
        all.allocated += one.allocated;
        all.temporary += one.temporary;
    }
    g_array_sort(busy, compare_activities);
    profile_add_activity(profile, all);
    g_array_append_vals(profile->activities, busy->data, MIN(busy->len, TIMELINE_BUSY));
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
    add_samples(profile, &tick);
    add_activities(profile, profile_add_tick(profile, tick));
    uint64_t wait_ns = tick.elapsed_ns / TIMELINE_SEALED + 1;
    return tick.elapsed_ns + MIN(wait_ns, UINT64_MAX - tick.elapsed_ns);
}

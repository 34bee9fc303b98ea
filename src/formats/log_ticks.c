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

/* Keeps the first tick in each of half as many equal stretches of time, and the last of all. */
static void thin(struct profile *profile, uint64_t elapsed_ns)
{
    uint64_t stretch_ns = elapsed_ns / (TIMELINE_SEALED / 2) + 1;
    uint32_t ticks = 1;
    uint32_t samples = 1;
    uint64_t high = 0;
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
        *profile_tick(profile, ticks++) = tick;
    }
    g_array_set_size(profile->ticks, ticks);
    g_array_set_size(profile->samples, samples);
}

uint64_t log_ticks_add(struct profile *profile, struct tick tick)
{
    if (profile->ticks->len > TIMELINE_SEALED)
        thin(profile, tick.elapsed_ns);
    add_samples(profile, &tick);
    profile_add_tick(profile, tick);
    uint64_t wait_ns = tick.elapsed_ns / TIMELINE_SEALED + 1;
    return tick.elapsed_ns + MIN(wait_ns, UINT64_MAX - tick.elapsed_ns);
}

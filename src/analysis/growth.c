#include "analysis/growth.h"

/* The last third of the run is compared at this many moments. */
enum { MOMENTS = 5, FEWEST_RISES = 3, LEAST_GROWTH_PERCENT = 2 };

/* Picks ticks with samples, oldest first. Fails if the run was too short to have enough. */
static bool pick_moments(const struct profile *profile, const struct tick *moments[MOMENTS])
{
    int found = 0;
    uint64_t latest_ns = UINT64_MAX;
    for (uint32_t i = profile->ticks->len - 1; i > 0 && found < MOMENTS; i--) {
        const struct tick *tick = profile_tick(profile, i);
        if (tick->sample_count == 0 || tick->elapsed_ns > latest_ns)
            continue;
        moments[MOMENTS - ++found] = tick;
        uint64_t end_ns = moments[MOMENTS - 1]->elapsed_ns;
        latest_ns = end_ns - end_ns / 3 / (MOMENTS - 1) * found;
    }
    return found == MOMENTS;
}

/* A tick samples only its largest sites, so a site that some moment lacks says nothing. Returns
 * the number of moments that have each site. */
static uint8_t *count_appearances(const struct profile *profile, const struct tick **moments)
{
    uint8_t *appearances = g_new0(uint8_t, profile->sites->len);
    for (int moment = 0; moment < MOMENTS; moment++)
        for (uint32_t i = 0; i < moments[moment]->sample_count; i++)
            appearances[profile_sample(profile, moments[moment]->first_sample + i)->site.index]++;
    return appearances;
}

static bool keeps_rising(const uint64_t live[MOMENTS], uint64_t live_at_end)
{
    int rises = 0;
    for (int i = 1; i < MOMENTS; i++) {
        if (live[i] < live[i - 1])
            return false;
        rises += live[i] > live[i - 1];
    }
    /* A site that is a sliver of its entry does not speak for it. */
    uint64_t gain = live[MOMENTS - 1] - live[0];
    return rises >= FEWEST_RISES && live_at_end >= live[MOMENTS - 2] &&
           gain >= live_at_end / 100 * LEAST_GROWTH_PERCENT;
}

bool *growth_of_entries(const struct profile *profile, const struct ranking *ranking)
{
    bool *growing = g_new0(bool, ranking->count);
    const struct tick *moments[MOMENTS];
    if (!pick_moments(profile, moments))
        return growing;

    g_autofree uint8_t *appearances = count_appearances(profile, moments);
    g_autofree uint64_t *live = g_new0(uint64_t, (ranking->count + 1) * MOMENTS);
    for (int moment = 0; moment < MOMENTS; moment++)
        for (uint32_t i = 0; i < moments[moment]->sample_count; i++) {
            const struct sample *sample =
                profile_sample(profile, moments[moment]->first_sample + i);
            size_t rank = ranking->site_ranks[sample->site.index];
            if (appearances[sample->site.index] == MOMENTS)
                live[rank * MOMENTS + moment] += sample->live;
        }
    for (size_t i = 0; i < ranking->count; i++)
        growing[i] = keeps_rising(&live[(i + 1) * MOMENTS], ranking->entries[i].account.live);
    return growing;
}

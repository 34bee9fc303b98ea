/* The crowd: the small stacks that the ticks lack or have only at times. Their sum is known at
 * every tick, and each one's part only at the end, so growth that is spread over hundreds of stacks
 * shows here and in no row of the history.
 */
#ifndef ANALYSIS_GROWTH_CROWD_H
#define ANALYSIS_GROWTH_CROWD_H

#include "analysis/growth/history.h"

struct crowd_member {
    struct site_id site;
    struct process_id process;
    uint64_t held; /* When the crowd's growth ended. */
    bool nameless; /* It is a window's site for what the ticks do not attribute. */
};

/* Without members if it does not grow. */
struct crowd {
    struct trend trend;
    uint32_t clock;
    GArray *members;
    bool *outside;  /* By site id, if it is sampled on that clock. */
    uint64_t doubt; /* So much of what the members held may not have come in the trend's stretch. */
};

/* Takes the clock on which the crowd gains most. */
void crowd_init(struct crowd *crowd, const struct history *history, const struct profile *profile);
void crowd_deinit(struct crowd *crowd);

/* The least that some members gained, given what they held together. */
static inline uint64_t crowd_sure_gain(const struct crowd *crowd, uint64_t held)
{
    return MIN(held - MIN(held, crowd->doubt), crowd->trend.gain);
}

static inline const struct crowd_member *crowd_member(const struct crowd *crowd, size_t index)
{
    return &g_array_index(crowd->members, struct crowd_member, index);
}

#endif

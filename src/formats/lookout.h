/* Remembers how an image's sites have behaved, so that a tick samples not only the largest but also
 * those that keep reaching new highs, however small, and the busiest.
 *
 * It is called for each tick that is kept. Those lie a fixed ratio apart, so what it forgets by
 * counting ticks is a fixed share of the run so far.
 */
#ifndef FORMATS_LOOKOUT_H
#define FORMATS_LOOKOUT_H

#include "formats/timeline.h"

struct lookout {
    const struct tally *tally; /* Borrowed. */
    uint32_t image_index;
    GArray *memories; /* By site. */
    uint32_t ticks;
    uint64_t latest_ns;
};

void lookout_init(struct lookout *lookout, const struct tally *tally, uint32_t image_index);
void lookout_deinit(struct lookout *lookout);

/* Adds to a tick that is otherwise complete, from the running images' fresh tallies. */
void lookouts_add_samples(GPtrArray *lookouts, struct timeline_tick *tick);

#endif

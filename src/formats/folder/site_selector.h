/* Chooses a tick's sites: the largest, the busiest, and those that keep rising, however
 * small. For the last two it remembers how an image's sites have behaved.
 *
 * It is called for each tick that is kept. Those lie a fixed ratio apart, so what it forgets by
 * counting ticks is a fixed share of the run so far.
 */
#ifndef FORMATS_FOLDER_SITE_SELECTOR_H
#define FORMATS_FOLDER_SITE_SELECTOR_H

#include "formats/ledger/meter.h"

struct site_selector {
    struct meter *meter; /* Borrowed. Its flags say which sites need a look. */
    uint32_t image_index;
    GArray *memories; /* By site. */
    uint32_t ticks;
    uint64_t latest_ns;
};

void site_selector_init(struct site_selector *selector, struct meter *meter, uint32_t image_index);
void site_selector_deinit(struct site_selector *selector);

/* Gives a tick its samples and its busy sites, from the running images' fresh meters. */
void site_selectors_add_samples(GPtrArray *selectors, struct timeline_tick *tick);

#endif

/* What a profile's censuses of pages say: which blocks pin pages, and which are untouched. */
#ifndef PROFILE_WASTE_H
#define PROFILE_WASTE_H

#include "profile/metric.h"

/* Returns, by process id and for g_free(), the census that found most of METRIC_PINNED or
 * METRIC_UNTOUCHED, or NULL. Of two that are about equal, it is the later. */
const struct page_census **waste_worst_censuses(const struct profile *profile, enum metric metric);

/* A census that knows what was pinned, taken with this measurement or while the process was much
 * the same; or NULL. */
const struct page_census *waste_census_at(const struct profile *profile,
                                          const struct resident *resident);

/* Sets each site's `pinned` and `untouched` from those. A reader calls it last. */
void waste_book(struct profile *profile);

#endif

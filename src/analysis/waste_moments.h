/* Which moment pinned and untouched bytes are from, and the blocks behind them. */
#ifndef ANALYSIS_WASTE_MOMENTS_H
#define ANALYSIS_WASTE_MOMENTS_H

#include "analysis/stacks/ranking.h"

/* As on the command line and in JSON. NULL-terminated. */
extern const char *const waste_moment_names[];

/* Forgets the other moment, so that every figure is from this one. */
void waste_keep_moment(struct profile *profile, enum waste_moment moment);

/* "at the peak of resident memory", "at end", "now" or the like, for a metric that needs pages. */
const char *waste_moment_phrase(const struct selection *selection, enum metric metric);

/* Returns, for g_free(), what each entry's sites had at a moment, by rank from one. With
 * WASTE_MOMENTS it is the moment that the ranking's metric is from. */
struct waste *waste_of_entries(const struct profile *profile, const struct ranking *ranking,
                               enum waste_moment moment);

/* Returns, by site id and for g_free(), the bytes of a metric that needs pages, and their blocks.
 */
struct amount *waste_amounts(const struct profile *profile, enum metric metric);

#endif

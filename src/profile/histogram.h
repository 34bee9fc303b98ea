/* Merges the bars of groups of sites, such as a ranking's entries, into histograms. */
#ifndef PROFILE_HISTOGRAM_H
#define PROFILE_HISTOGRAM_H

#include "profile/profile.h"

/* As in JSON. NULL-terminated. */
extern const char *const histogram_names[];

/* At most one bar for each power of two, in rising order. They have no site. */
struct histogram {
    const struct bar *bars;
    size_t count; /* Zero if the sample holds no such block, and then the rest is zero too. */
    uint64_t blocks;
    uint64_t least, most;
    uint64_t median; /* Within its bar, values are taken to be evenly spread. */
};

struct histograms {
    struct histogram of[HISTOGRAM_KINDS];
    uint64_t resizing_calls; /* The allocations of those sites that were seen to resize. */
};

/* Values of one class share a bar: zero, and then those from 2^(class - 1) to below 2^class. */
static inline unsigned histogram_class(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* `ranks` gives each site id its group's index plus one, or zero, as a ranking's `site_ranks` does.
 * Returns the histograms of the first `count` groups, by index, all for one g_free(). Sizes and
 * lifetimes are scaled to the blocks that the group is known to have allocated and freed. */
struct histograms *histograms_of_groups(const struct profile *profile, const uint32_t *ranks,
                                        size_t count);

/* The value that so many of the blocks come before. There must be a bar. */
uint64_t histogram_value_at(const struct histogram *histogram, uint64_t rank);

/* The bar that has most of the blocks, or NULL if none has over half. */
const struct bar *histogram_usual(const struct histogram *histogram);

/* Sorts a profile's bars, and joins those of one site, kind and class. A reader calls it last. */
void histogram_sort_bars(struct profile *profile);

#endif

/* What each site held at one reading of a recording, and how that differs from earlier readings.
 *
 * Ids need not stay the same from one reading to the next, so a site is known by a hash of its
 * process and stack.
 */
#ifndef TOP_READINGS_H
#define TOP_READINGS_H

#include "profile/profile.h"

struct change {
    int64_t growth; /* Of live bytes, since the mark. */
    double rate;    /* Allocations a second, since the reading before. */
};

/* Both return an array by site id. `before` is NULL at first, when rates are means. */
GArray *readings_take(const struct profile *profile);
GArray *readings_compare(const GArray *latest, const GArray *marked, const GArray *before,
                         uint64_t gap_ns);

#endif

/* Follows an entry's stacks outwards, one caller at a time. */
#ifndef ANALYSIS_STACKS_CALLERS_H
#define ANALYSIS_STACKS_CALLERS_H

#include "analysis/stacks/ranking.h"

/* One distinct path of an entry, and how far it has been followed. */
struct strand {
    struct path_id start, reached;
    uint64_t value;
};

/* Strands that have come through the same places. */
struct branch {
    uint64_t value;
    const struct place *place; /* The last of them, or NULL for strands that had no more. */
    struct strand *strands;
    size_t count;
};

/* Returns a GArray of strands for each of the first `count` entries, which must be grouped by
 * stack, line or function. */
GPtrArray *callers_of_entries(struct paths *paths, const struct ranking_query *query,
                              const struct ranking *ranking, size_t count);

/* Takes the strands back to their heading, as one branch. */
struct branch callers_start(const struct paths *paths, struct strand *strands, size_t count);

/* Moves a branch's strands on to their callers and reorders them, in place, into the branches that
 * it returns, largest first. */
GArray *callers_split(const struct paths *paths, const struct branch *branch);

#endif

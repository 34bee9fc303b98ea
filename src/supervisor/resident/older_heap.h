/* Counts the blocks that an attached process had before the recording as live heap. The heap is
 * walked now and then while the process runs on, so the figure is close and not exact. */
#ifndef SUPERVISOR_RESIDENT_OLDER_HEAP_H
#define SUPERVISOR_RESIDENT_OLDER_HEAP_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct breakdown_source;
struct resident;

/* What the last walk found. It starts zeroed. */
struct older_heap {
    bool is_whole;          /* No other allocator has blocks. */
    uint64_t blocks, other; /* Resident bytes: of older blocks, and outside the heap. */
    uint64_t walked_ns, cost_ns;
};

/* Corrects a breakdown, which has taken all that for the allocator's. `regions` are the
 * breakdown's. */
void older_heap_apply(struct older_heap *older, const struct breakdown_source *source,
                      const GArray *regions, bool must_walk, struct resident *resident);

#endif

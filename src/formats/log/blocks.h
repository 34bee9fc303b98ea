/* The live blocks of a logged process, by which frees are matched with allocations.
 *
 * A call is logged after it returns, so another thread may be seen to get an address before its
 * release is. The earlier block is then retired at once and the address *owes* a release, which
 * the next free of it pays, or the next realloc that moves away from it.
 * A zeroed struct is empty.
 */
#ifndef FORMATS_LOG_BLOCKS_H
#define FORMATS_LOG_BLOCKS_H

#include "formats/log/table.h"
#include "profile/event.h"

struct log_blocks {
    struct log_table live;  /* The amount is the size, and the id the owner. */
    struct log_table owing; /* The amount is the last size, and the id how many are owed. */
    uint64_t owed;
};

/* The blocks that an event ended. One with id zero stands for none. */
struct log_departures {
    struct log_entry released, displaced;
};

void log_blocks_deinit(struct log_blocks *blocks);

/* Applies an event of the heap, and fills in what it could not know: sizes and `unknown`.
 * `owner` is kept with a new block, and is not zero. */
struct log_departures log_blocks_apply(struct log_blocks *blocks, struct event *event,
                                       uint32_t owner);

static inline bool event_makes_block(const struct event *event)
{
    return (event->kind == EVENT_ALLOCATE || event->kind == EVENT_REALLOCATE) && !event->failed;
}

#endif

/* Finds the live blocks of glibc's heap in memory that nobody recorded, with no symbols.
 *
 * It knows glibc 2.28 to 2.43 on 64-bit CPUs, linked either way. The memory is untrusted, so a walk
 * never fails: it gives what it could find, and says what was wrong.
 */
#ifndef SCAN_WALK_HEAP_WALK_H
#define SCAN_WALK_HEAP_WALK_H

#include "scan/block_table.h"
#include "scan/walk/result.h"

/* Sets up `blocks` too, and indexes it. Sizes are usable sizes, and sites are zero. The space is
 * listed already. `thread_pointers` (uint64_t: fs_base or tpidr_el0) may be NULL or lack threads,
 * whose caches then pass for blocks while they are empty. */
void heap_walk_init(struct heap_walk *walk, struct block_table *blocks,
                    const struct address_space *space, const GArray *thread_pointers);
void heap_walk_deinit(struct heap_walk *walk);

/* All addresses outside its spans, as struct span. */
GArray *heap_walk_list_rest(const struct heap_walk *walk);

/* Whether a thread may be in the middle of a change, so that it is worth letting the process run
 * and walking again. A process with one thread takes no lock, and then only looks corrupt. */
static inline bool heap_walk_may_settle(const struct heap_walk *walk)
{
    return walk->problems[HEAP_BUSY] || walk->problems[HEAP_CORRUPT] ||
           walk->problems[HEAP_UNCERTAIN];
}

#endif

/* Tells, from a model of the cache, when a walk of the graph waits for memory so often that
 * renumbering the blocks first would be quicker. */
#ifndef SCAN_GRAPH_SCATTER_H
#define SCAN_GRAPH_SCATTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SCATTER_LINES = 4096,
    SCATTER_LINE_BLOCKS = 64,
    SCATTER_FREE_MISSES = 1 << 16,
    SCATTER_STEPS_PER_MISS = 6,
};

/* It begins as zeros. */
struct scatter {
    size_t steps, misses;
    uint32_t lines[SCATTER_LINES];
};

/* Notes a step to the block. A walk whose `scatter` is NULL never gives up. */
static inline bool scatter_says_give_up(struct scatter *scatter, uint32_t block)
{
    if (!scatter)
        return false;
    uint32_t line = block / SCATTER_LINE_BLOCKS;
    scatter->misses += scatter->lines[line % SCATTER_LINES] != line;
    scatter->lines[line % SCATTER_LINES] = line;
    return scatter->misses > SCATTER_FREE_MISSES + scatter->steps++ / SCATTER_STEPS_PER_MISS;
}

#endif

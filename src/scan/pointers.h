/* Looks for pointers to blocks in a held process's memory. Every aligned word may be one. */
#ifndef SCAN_POINTERS_H
#define SCAN_POINTERS_H

#include "scan/block_table.h"
#include "scan/graph.h"

enum {
    POINTERS_WINDOW_SIZE = 128 << 10, /* What is read at once, which stays in the cache. */
    POINTERS_WIDEST_GAP = 4 << 10,    /* Reading this much in vain is cheaper than another call. */
};

struct pointers {
    const struct address_space *space;
    const struct block_table *blocks;
    struct graph *graph;
    uint64_t *window;
};

typedef void pointer_visitor(void *context, uint64_t where, uint64_t value, uint32_t block);

void pointers_init(struct pointers *pointers, const struct address_space *space,
                   const struct block_table *blocks, struct graph *graph);
void pointers_deinit(struct pointers *pointers);

/* Adds an edge for each pointer in the span, or for the one value. */
void pointers_link(struct pointers *pointers, struct span span);
void pointers_link_value(struct pointers *pointers, uint64_t value);

/* Likewise, for the parts of the span that are in no block. */
void pointers_link_between_blocks(struct pointers *pointers, struct span span);

void pointers_visit(struct pointers *pointers, struct span span, pointer_visitor *visit,
                    void *context);

#endif

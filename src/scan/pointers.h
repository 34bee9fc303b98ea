/* Looks for pointers to blocks in a held process's memory. Every aligned word may be one. */
#ifndef SCAN_POINTERS_H
#define SCAN_POINTERS_H

#include "scan/block_table.h"
#include "scan/graph.h"

struct pointers {
    const struct address_space *space;
    struct block_table *blocks;
    struct graph *graph;
    uint64_t *window;
};

typedef void pointer_visitor(void *context, uint64_t where, uint64_t value, uint32_t block);

void pointers_init(struct pointers *pointers, const struct address_space *space,
                   struct block_table *blocks, struct graph *graph);
void pointers_deinit(struct pointers *pointers);

/* Gives every block of the graph its edges. */
void pointers_link_blocks(struct pointers *pointers);

/* Adds an edge for each pointer in the span, or for the one value. */
void pointers_link(struct pointers *pointers, struct span span);
void pointers_link_value(struct pointers *pointers, uint64_t value);

/* Likewise, for the parts of the span that are in no block. */
void pointers_link_between_blocks(struct pointers *pointers, struct span span);

void pointers_visit(struct pointers *pointers, struct span span, pointer_visitor *visit,
                    void *context);

#endif

/* Finds the pointers from block to block in a held process, on several threads. */
#ifndef SCAN_ROOTS_BLOCK_LINKS_H
#define SCAN_ROOTS_BLOCK_LINKS_H

#include "scan/block_table.h"
#include "scan/graph/graph.h"

/* Gives every block of a new graph its edges and its sketch. Small ones are read as far as
 * `reaches` says. */
void block_links_add(struct graph *graph, const struct block_table *blocks, const uint64_t *reaches,
                     const struct address_space *space);

#endif

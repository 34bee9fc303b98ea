/* Finds an order of the blocks in which those that a search meets one after another are neighbours.
 *
 * Following a list that is scattered over the heap waits for memory at every link. Many walkers
 * that take turns wait together, and each lines up the stretch that it has walked.
 */
#ifndef SCAN_GRAPH_LOCALITY_ORDER_H
#define SCAN_GRAPH_LOCALITY_ORDER_H

#include "scan/graph/graph.h"

/* Returns the blocks, for g_free(). */
uint32_t *locality_order_find(const struct graph *graph);

#endif

/* Gives the blocks of a finished graph new numbers, which changes no verdict. */
#ifndef SCAN_GRAPH_RENUMBER_H
#define SCAN_GRAPH_RENUMBER_H

#include "scan/graph/graph.h"

/* `order` lists the old numbers. The graph's sizes and sites are rearranged in place. */
void renumber_blocks(struct graph *graph, const uint32_t *order);

#endif

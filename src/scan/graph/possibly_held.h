/* Finds the blocks that the roots reach only by way of a weak edge. */
#ifndef SCAN_GRAPH_POSSIBLY_HELD_H
#define SCAN_GRAPH_POSSIBLY_HELD_H

#include "scan/graph/graph.h"

/* `marks` is zero for each block that no root reaches. Those that are possibly held get `mark`,
 * and make up the profile's possible holds, by the graph's site ids. Returns how many they are. */
size_t possibly_held_find(const struct graph *graph, uint8_t *marks, uint8_t mark,
                          struct profile *profile);

#endif

/* Turns a finished graph into leaks, possibly held blocks and holders. */
#ifndef SCAN_GRAPH_CLASSIFY_H
#define SCAN_GRAPH_CLASSIFY_H

#include "scan/graph/graph.h"

/* Adds them to a profile that has none, by the graph's site ids, and returns all that is
 * reachable. It uses up the graph's edges, and may rearrange its sizes and sites. */
struct amount classify_blocks(struct graph *graph, struct profile *profile);

#endif

/* Folds the dominator tree of blocks into one of allocation sites.
 *
 * A site that is met again on a path is folded into its first step, so a list is one step however
 * long it is. What no single root dominates goes under the first root that reaches it, as shared.
 * A step has the type and the member that most of its bytes agree on, if there are any.
 */
#ifndef SCAN_GRAPH_HOLDER_TREE_H
#define SCAN_GRAPH_HOLDER_TREE_H

#include "scan/graph/dominators.h"

enum { HOLDER_TREE_KEPT = 2000, HOLDER_TREE_DEPTH = 32 };

/* Adds the HOLDER_TREE_KEPT largest holders to a profile that has none, by the graph's site ids,
 * and returns all that is reachable. It uses up the graph's edges and the search. */
struct amount holder_tree_add(struct graph *graph, struct search *search, struct profile *profile);

#endif

/* Finds what the roots reach, and for each such node the nearest one that all paths to it pass.
 *
 * This is Lengauer and Tarjan's method, without recursion. Nodes are numbered in the order of a
 * depth-first search. Number zero stands above all the roots.
 */
#ifndef SCAN_GRAPH_DOMINATORS_H
#define SCAN_GRAPH_DOMINATORS_H

#include "scan/graph/back_edges.h"
#include "scan/graph/graph.h"
#include "scan/graph/scatter.h"

struct search {
    uint32_t count;                    /* Of numbers. */
    uint32_t *numbers;                 /* By node; zero if it was not reached. */
    uint32_t *nodes, *parents, *semis; /* By number. */
    struct back_edges back;            /* The search has dealt with the other edges. */
};

/* Fails if `scatter` says to give up. Either way, deinit it. */
bool search_init(struct search *search, const struct graph *graph, struct scatter *scatter);
void search_deinit(struct search *search);

/* Returns each number's dominator, for g_free(). To save memory it uses up the graph's edges, and
 * all of the search but `count`, `nodes` and `parents`. */
uint32_t *dominators_find(struct search *search, struct graph *graph);

#endif

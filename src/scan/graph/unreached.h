/* Tells the blocks that leaked directly from those that leaked through them.
 *
 * A block leaked directly if no other leaked block leads to it. Of a cycle that nothing leads to,
 * one block is called so: one of its lowest site.
 */
#ifndef SCAN_GRAPH_UNREACHED_H
#define SCAN_GRAPH_UNREACHED_H

#include "scan/graph/dominators.h"

/* Adds them to the profile's leaks and loops, by the graph's site ids, having set the possibly held
 * ones apart. Fails, adding no leaks, if `scatter` says to give up. */
bool unreached_add_leaks(const struct graph *graph, const struct search *search,
                         struct scatter *scatter, struct profile *profile);

#endif

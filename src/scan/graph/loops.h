/* Finds a short loop of pointers that shows why leaked blocks keep each other.
 *
 * Most loops mean nothing: a list's `previous` and a child's `parent` close them too. So a pointer
 * that is known to own its target counts, and one that is known not to counts only among its like.
 * One that is answered by a pointer back must own, or join two blocks that have no other such tie.
 * Failing that, any loop of pointers that may own is shown, as doubtful.
 */
#ifndef SCAN_GRAPH_LOOPS_H
#define SCAN_GRAPH_LOOPS_H

#include "scan/graph/graph.h"

/* It begins with zeros for the last two. */
struct loop_finder {
    const struct graph *graph;
    const uint8_t *marks; /* By block: the search keeps to those that are below `closed`. */
    uint8_t closed;
    uint32_t *queue;   /* Borrowed, with room for all blocks. */
    uint32_t *sources; /* By block: the one that the search came from, plus one. */
    GHashTable *loops; /* By site: its steps, backwards. */
};

void loop_finder_deinit(struct loop_finder *finder);

/* Gives a directly leaked block's site its loop, if the block shows one and the site has none or
 * only a doubtful one. The time is linear in the open blocks that it leads to. */
void loop_finder_try(struct loop_finder *finder, uint32_t leader);

/* Adds the loops to the profile, by the graph's site ids. */
void loop_finder_book(const struct loop_finder *finder, struct profile *profile);

#endif

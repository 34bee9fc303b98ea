/* Which blocks and roots point to which blocks. Nodes are the blocks, and then the roots. */
#ifndef SCAN_GRAPH_H
#define SCAN_GRAPH_H

#include "profile/profile.h"

struct graph {
    uint32_t block_count;
    const uint64_t *sizes; /* By block, and borrowed. */
    const uint32_t *sites; /* Likewise. Zero is none: such a block is never a leak. */
    /* Each as the struct holder that will stand for it. Those of one kind are together, and a
     * block belongs to the first kind that reaches it. */
    GArray *roots;
    uint32_t *first_edge; /* By node, and one more for the end. */
    uint32_t *edges;      /* The blocks that are pointed to. */
    size_t node_count, node_capacity, edge_count, edge_capacity;
    bool overflowed; /* It has more edges than it can number. */
};

void graph_init(struct graph *graph, uint32_t block_count, const uint64_t *sizes,
                const uint32_t *sites);
void graph_deinit(struct graph *graph);

/* Ends the next block's edges. */
void graph_end_block(struct graph *graph);

/* After all the blocks: ends a root's edges, and drops it if it has none. */
void graph_end_root(struct graph *graph, struct holder root);

void graph_grow(struct graph *graph);

static inline void graph_add_edge(struct graph *graph, uint32_t block)
{
    if (G_UNLIKELY(graph->edge_count == graph->edge_capacity))
        graph_grow(graph);
    graph->edges[graph->edge_count++] = block;
}

void graph_drop_edges(struct graph *graph);

#endif

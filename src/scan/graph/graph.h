/* Which blocks and roots point to which blocks. Nodes are the blocks, and then the roots. */
#ifndef SCAN_GRAPH_GRAPH_H
#define SCAN_GRAPH_GRAPH_H

#include "ledger/sample_weight.h"
#include "profile/profile.h"
#include "scan/graph/large_array.h"

#define WEAK_EDGE_ROOT UINT32_MAX

/* A tagged or unaligned pointer, which may be none. */
struct weak_edge {
    uint32_t from; /* A block, or WEAK_EDGE_ROOT for any root. */
    uint32_t to : 31, is_tagged : 1;
};

struct block_types;

struct graph {
    uint32_t block_count;
    uint64_t *sizes;          /* By block, and borrowed. */
    uint32_t *sites;          /* Likewise. Zero is none: such a block is never a leak. */
    uint64_t sample_interval; /* Zero if the recording is exact. */
    /* Each as the struct holder that will stand for it. Those of one kind are together, and a
     * block belongs to the first kind that reaches it. */
    GArray *roots;
    uint32_t *first_edge; /* By node, and one more for the end. */
    uint32_t *edges;      /* The blocks that are pointed to. */
    GArray *weak_edges;   /* In no order. */
    uint32_t *by_address; /* The blocks in the order of their addresses, if they have another. */
    GString *sketch; /* What types/sketch.h has written of the blocks, until typing takes it. */
    struct block_types *types; /* Borrowed, or NULL. */
    size_t node_count, node_capacity, edge_count, edge_capacity;
    bool overflowed; /* It has more edges than it can number. */
};

void graph_init(struct graph *graph, uint32_t block_count, uint64_t *sizes, uint32_t *sites);
void graph_deinit(struct graph *graph);

/* What a block stands for. Under sampling its blocks are in parts, as in the ledger. */
static inline struct amount graph_weigh(const struct graph *graph, uint32_t block)
{
    if (G_LIKELY(!graph->sample_interval))
        return (struct amount){graph->sizes[block], 1};
    struct ledger_amount weight = sample_weight(graph->sample_interval, graph->sizes[block]);
    return (struct amount){weight.bytes, weight.blocks};
}

void graph_grow_nodes(struct graph *graph, size_t more);
void graph_grow_edges(struct graph *graph, size_t more);

static inline void graph_add_edge(struct graph *graph, uint32_t block)
{
    if (G_UNLIKELY(graph->edge_count == graph->edge_capacity))
        graph_grow_edges(graph, 1);
    graph->edges[graph->edge_count++] = block;
}

/* Leaves out a repeat: neighbouring words often point into one block, as a vector's do. */
static inline void graph_add_new_edge(struct graph *graph, uint32_t block)
{
    if (graph->edge_count == graph->first_edge[graph->node_count] ||
        graph->edges[graph->edge_count - 1] != block)
        graph_add_edge(graph, block);
}

static inline void graph_add_weak_edge(struct graph *graph, struct weak_edge edge)
{
    g_array_append_val(graph->weak_edges, edge);
}

/* Ends the next block's edges. */
static inline void graph_end_block(struct graph *graph)
{
    if (G_UNLIKELY(graph->node_count == graph->node_capacity))
        graph_grow_nodes(graph, 1);
    graph->first_edge[++graph->node_count] = (uint32_t)graph->edge_count;
}

/* After all the blocks: ends a root's edges, and drops it if it has none. */
void graph_end_root(struct graph *graph, struct holder root);

/* Adds the piece's nodes, roots and weak edges. Edges that it has not ended go to the next node. */
void graph_append(struct graph *graph, const struct graph *piece);

/* Has several threads fill empty pieces, and appends those in order. */
typedef void graph_filler(void *context, struct graph *piece, size_t index);
void graph_build(struct graph *graph, size_t pieces, graph_filler *fill, void *context);

/* A node's edges take two waits for memory. Call the second well after the first. */
PREFETCHER graph_prefetch_node(const struct graph *graph, uint32_t node)
{
    large_array_prefetch(graph->first_edge + node, 2 * sizeof *graph->first_edge);
}

PREFETCHER graph_prefetch_edges(const struct graph *graph, uint32_t node)
{
    const uint32_t *first = graph->first_edge + node;
    large_array_prefetch(graph->edges + first[0], (first[1] - first[0]) * sizeof *graph->edges);
}

void graph_drop_edges(struct graph *graph);

#endif

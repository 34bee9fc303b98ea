#include "scan/graph.h"

#include "scan/large_array.h"

enum { FIRST_CAPACITY = 1024 };

void graph_init(struct graph *graph, uint32_t block_count, const uint64_t *sizes,
                const uint32_t *sites)
{
    *graph = (struct graph){.block_count = block_count,
                            .sizes = sizes,
                            .sites = sites,
                            .roots = g_array_new(FALSE, FALSE, sizeof(struct holder)),
                            .node_capacity = (size_t)block_count + FIRST_CAPACITY};
    graph->first_edge = LARGE_NEW(uint32_t, graph->node_capacity + 1);
}

void graph_deinit(struct graph *graph)
{
    graph_drop_edges(graph);
    g_clear_pointer(&graph->roots, g_array_unref);
}

void graph_drop_edges(struct graph *graph)
{
    g_clear_pointer(&graph->first_edge, g_free);
    g_clear_pointer(&graph->edges, g_free);
}

void graph_grow(struct graph *graph)
{
    if (graph->edge_capacity == UINT32_MAX) {
        graph->overflowed = true;
        graph->edge_count--;
        return;
    }
    graph->edge_capacity = MIN(UINT32_MAX, graph->edge_capacity * 3 / 2 + FIRST_CAPACITY);
    graph->edges = LARGE_RENEW(uint32_t, graph->edges, graph->edge_capacity);
}

void graph_end_block(struct graph *graph)
{
    graph->first_edge[++graph->node_count] = (uint32_t)graph->edge_count;
}

void graph_end_root(struct graph *graph, struct holder root)
{
    if (graph->first_edge[graph->node_count] == graph->edge_count)
        return;
    if (graph->node_count == graph->node_capacity) {
        graph->node_capacity += graph->roots->len;
        graph->first_edge = LARGE_RENEW(uint32_t, graph->first_edge, graph->node_capacity + 1);
    }
    g_array_append_val(graph->roots, root);
    graph_end_block(graph);
}

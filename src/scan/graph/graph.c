#include "scan/graph/graph.h"

#include "base/parallel_for.h"
#include "scan/graph/large_array.h"
#include "scan/types/sketch.h"

#include <string.h>

enum { FIRST_CAPACITY = 1024 };

void graph_init(struct graph *graph, uint32_t block_count, uint64_t *sizes, uint32_t *sites)
{
    *graph = (struct graph){.block_count = block_count,
                            .roots = g_array_new(FALSE, FALSE, sizeof(struct holder)),
                            .weak_edges = g_array_new(FALSE, FALSE, sizeof(struct weak_edge)),
                            .sketch = g_string_new(NULL),
                            .node_capacity = (size_t)block_count + FIRST_CAPACITY};
    graph->sizes = sizes;
    graph->sites = sites;
    graph->first_edge = LARGE_NEW(uint32_t, graph->node_capacity + 1);
    graph_grow_edges(graph, 0);
}

void graph_deinit(struct graph *graph)
{
    graph_drop_edges(graph);
    g_clear_pointer(&graph->roots, g_array_unref);
    if (graph->sketch)
        g_string_free(g_steal_pointer(&graph->sketch), TRUE);
}

void graph_drop_edges(struct graph *graph)
{
    g_clear_pointer(&graph->first_edge, g_free);
    g_clear_pointer(&graph->edges, g_free);
    g_clear_pointer(&graph->weak_edges, g_array_unref);
    g_clear_pointer(&graph->by_address, g_free);
}

void graph_grow_nodes(struct graph *graph, size_t more)
{
    graph->node_capacity = MAX(graph->node_count + more, graph->node_capacity * 2);
    graph->first_edge = LARGE_RENEW(uint32_t, graph->first_edge, graph->node_capacity + 1);
}

void graph_grow_edges(struct graph *graph, size_t more)
{
    if (graph->edge_count + more > UINT32_MAX) {
        graph->overflowed = true;
        graph->edge_count = 0;
    }
    size_t wanted = MAX(graph->edge_count + more, graph->edge_capacity * 2 + FIRST_CAPACITY);
    graph->edge_capacity = MIN(wanted, UINT32_MAX);
    graph->edges = LARGE_RENEW(uint32_t, graph->edges, graph->edge_capacity);
}

void graph_end_root(struct graph *graph, struct holder root)
{
    if (graph->first_edge[graph->node_count] == graph->edge_count)
        return;
    g_array_append_val(graph->roots, root);
    graph_end_block(graph);
}

void graph_append(struct graph *graph, const struct graph *piece)
{
    if (graph->node_count + piece->node_count > graph->node_capacity)
        graph_grow_nodes(graph, piece->node_count);
    if (graph->edge_count + piece->edge_count > graph->edge_capacity)
        graph_grow_edges(graph, piece->edge_count);
    uint32_t *ends = graph->first_edge + graph->node_count, base = (uint32_t)graph->edge_count;
    for (size_t node = 1; node <= piece->node_count; node++)
        ends[node] = base + piece->first_edge[node];
    memcpy(graph->edges + base, piece->edges, piece->edge_count * sizeof *piece->edges);
    graph->node_count += piece->node_count;
    graph->edge_count += piece->edge_count;
    graph->overflowed |= piece->overflowed;
    g_array_append_vals(graph->roots, piece->roots->data, piece->roots->len);
    if (piece->sketch->len && graph->sketch->len + piece->sketch->len < SKETCH_LIMIT)
        g_string_append_len(graph->sketch, piece->sketch->str, (gssize)piece->sketch->len);
    graph->overflowed |= piece->weak_edges->len > UINT32_MAX - graph->weak_edges->len;
    if (!graph->overflowed)
        g_array_append_vals(graph->weak_edges, piece->weak_edges->data, piece->weak_edges->len);
}

struct building {
    struct graph *graph;
    graph_filler *fill;
    void *context;
    /* Apart, since each is written all the time by its own thread. */
    struct {
        _Alignas(128) struct graph graph;
    } pieces[PARALLEL_FOR_MOST_WORKERS];
};

static void fill_piece(void *context, size_t worker, size_t index)
{
    struct building *building = context;
    struct graph *piece = &building->pieces[worker].graph;
    piece->node_count = piece->edge_count = 0;
    g_array_set_size(piece->weak_edges, 0);
    g_string_truncate(piece->sketch, 0);
    building->fill(building->context, piece, index);
}

static void append_piece(void *context, size_t worker, G_GNUC_UNUSED size_t index)
{
    struct building *building = context;
    graph_append(building->graph, &building->pieces[worker].graph);
}

void graph_build(struct graph *graph, size_t pieces, graph_filler *fill, void *context)
{
    struct building building = {graph, fill, .context = context};
    for (size_t i = 0; i < PARALLEL_FOR_MOST_WORKERS; i++)
        graph_init(&building.pieces[i].graph, 0, NULL, NULL);
    parallel_for(pieces, fill_piece, append_piece, &building);
    for (size_t i = 0; i < PARALLEL_FOR_MOST_WORKERS; i++)
        graph_deinit(&building.pieces[i].graph);
}

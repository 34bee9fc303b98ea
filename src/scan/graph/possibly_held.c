#include "scan/graph/possibly_held.h"

#include "base/pair_index.h"
#include "profile/leaks.h"

struct flood {
    const struct graph *graph;
    uint8_t *marks, mark;
    GArray *found; /* The blocks, which also wait here to be followed. */
};

static struct weak_edge weak_edge_at(const struct graph *graph, size_t index)
{
    return g_array_index(graph->weak_edges, struct weak_edge, index);
}

static bool leaves_held(const struct flood *flood, struct weak_edge edge)
{
    return edge.from == WEAK_EDGE_ROOT || flood->marks[edge.from];
}

static void reach(struct flood *flood, uint32_t block)
{
    if (flood->marks[block])
        return;
    flood->marks[block] = flood->mark;
    g_array_append_val(flood->found, block);
}

static void spread(struct flood *flood)
{
    const struct graph *graph = flood->graph;
    /* Each block's weak edges as a list, numbered from one. */
    g_autofree uint32_t *heads = LARGE_NEW(uint32_t, graph->block_count);
    g_autofree uint32_t *nexts = LARGE_NEW(uint32_t, graph->weak_edges->len);
    for (uint32_t i = 0; i < graph->weak_edges->len; i++) {
        struct weak_edge edge = weak_edge_at(graph, i);
        if (flood->marks[edge.to])
            continue;
        nexts[i] = heads[edge.from];
        heads[edge.from] = i + 1;
    }
    for (guint i = 0; i < flood->found->len; i++) {
        uint32_t block = g_array_index(flood->found, uint32_t, i);
        for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1]; edge++)
            reach(flood, graph->edges[edge]);
        for (uint32_t edge = heads[block]; edge; edge = nexts[edge - 1])
            reach(flood, weak_edge_at(graph, edge - 1).to);
    }
}

static void add_rows(const struct flood *flood, struct profile *profile)
{
    const struct graph *graph = flood->graph;
    g_autofree uint8_t *reasons = LARGE_NEW(uint8_t, graph->block_count);
    for (uint32_t i = 0; i < graph->weak_edges->len; i++) {
        struct weak_edge edge = weak_edge_at(graph, i);
        if (leaves_held(flood, edge))
            reasons[edge.to] =
                MAX(reasons[edge.to], edge.is_tagged ? POSSIBLY_TAGGED : POSSIBLY_UNALIGNED);
    }
    g_autoptr(GHashTable) rows = pair_index_create();
    for (guint i = 0; i < flood->found->len; i++) {
        uint32_t block = g_array_index(flood->found, uint32_t, i), site = graph->sites[block];
        uint32_t row = pair_index_get(rows, site, reasons[block]);
        if (!row) {
            row = profile_add_possible_hold(
                profile, (struct possible_hold){.site = {site}, .reason = reasons[block]});
            pair_index_put(rows, site, reasons[block], row);
        }
        amount_add(&profile_possible_hold(profile, row)->amount, graph_weigh(graph, block));
    }
}

size_t possibly_held_find(const struct graph *graph, uint8_t *marks, uint8_t mark,
                          struct profile *profile)
{
    g_array_set_size(profile->possible_holds, 1);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct flood flood = {graph, .mark = mark, .found = found};
    flood.marks = marks;
    for (uint32_t i = 0; i < graph->weak_edges->len; i++)
        if (leaves_held(&flood, weak_edge_at(graph, i)))
            reach(&flood, weak_edge_at(graph, i).to);
    if (found->len) {
        spread(&flood);
        add_rows(&flood, profile);
    }
    return found->len;
}

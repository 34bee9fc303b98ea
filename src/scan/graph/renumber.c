#include "scan/graph/renumber.h"

#include "base/parallel_for.h"
#include "scan/graph/large_array.h"
#include "scan/types/block_types.h"

/* The order leads anywhere, so what it will need is fetched this many in advance. */
enum { AHEAD = 32, PIECE_BLOCKS = 1 << 16 };

/* Side by side, both come in one wait for memory. */
struct __attribute__((packed, aligned(4))) block_facts {
    uint64_t size;
    uint32_t site;
};

struct renumbering {
    const struct graph *old;
    const uint32_t *order;
    uint32_t *numbers;         /* New by old. */
    struct block_facts *facts; /* By old number. */
};

static size_t end_of_piece(const struct renumbering *job, size_t index)
{
    return MIN((index + 1) * PIECE_BLOCKS, job->old->block_count);
}

static void save_blocks(void *context, G_GNUC_UNUSED size_t worker, size_t index)
{
    const struct renumbering *job = context;
    for (size_t block = index * PIECE_BLOCKS, end = end_of_piece(job, index); block < end; block++)
        job->facts[block] = (struct block_facts){job->old->sizes[block], job->old->sites[block]};
}

static void move_blocks(void *context, G_GNUC_UNUSED size_t worker, size_t index)
{
    const struct renumbering *job = context;
    for (size_t block = index * PIECE_BLOCKS, end = end_of_piece(job, index); block < end;
         block++) {
        uint32_t old = job->order[block], later = job->order[MIN(block + AHEAD, end - 1)];
        large_array_prefetch(job->facts + later, sizeof *job->facts);
        __builtin_prefetch(job->numbers + later, 1);
        job->old->sizes[block] = job->facts[old].size;
        job->old->sites[block] = job->facts[old].site;
        job->numbers[old] = (uint32_t)block;
    }
}

static void copy_edges(struct graph *to, const struct graph *from, size_t node)
{
    for (uint32_t edge = from->first_edge[node]; edge < from->first_edge[node + 1]; edge++)
        graph_add_edge(to, from->edges[edge]);
    graph_end_block(to);
}

static void translate_edges(struct graph *graph, size_t first, const uint32_t *numbers)
{
    uint32_t *edges = graph->edges;
    for (size_t edge = first, end = graph->edge_count; edge < end; edge++) {
        __builtin_prefetch(numbers + edges[MIN(edge + AHEAD, end - 1)]);
        edges[edge] = numbers[edges[edge]];
    }
}

static void translate_weak_edges(GArray *edges, const uint32_t *numbers)
{
    for (guint i = 0; i < edges->len; i++) {
        struct weak_edge *edge = &g_array_index(edges, struct weak_edge, i);
        edge->from = edge->from == WEAK_EDGE_ROOT ? edge->from : numbers[edge->from];
        edge->to = numbers[edge->to];
    }
}

static void move_edges(void *context, struct graph *piece, size_t index)
{
    const struct renumbering *job = context;
    const struct graph *old = job->old;
    for (size_t block = index * PIECE_BLOCKS, end = end_of_piece(job, index); block < end;
         block++) {
        graph_prefetch_node(old, job->order[MIN(block + 2 * (size_t)AHEAD, end - 1)]);
        graph_prefetch_edges(old, job->order[MIN(block + AHEAD, end - 1)]);
        copy_edges(piece, old, job->order[block]);
    }
    translate_edges(piece, 0, job->numbers);
}

static void rearrange_blocks(struct renumbering *job, size_t pieces)
{
    job->facts = LARGE_NEW(struct block_facts, job->old->block_count);
    parallel_for(pieces, save_blocks, NULL, job);
    parallel_for(pieces, move_blocks, NULL, job);
    g_clear_pointer(&job->facts, g_free);
}

void renumber_blocks(struct graph *graph, const uint32_t *order)
{
    struct graph old = *graph;
    struct renumbering job = {&old, order, .numbers = LARGE_NEW(uint32_t, old.block_count)};
    size_t pieces = ((size_t)old.block_count + PIECE_BLOCKS - 1) / PIECE_BLOCKS;
    rearrange_blocks(&job, pieces);
    block_types_renumber(old.types, job.numbers);

    graph_init(graph, old.block_count, old.sizes, old.sites);
    graph_grow_edges(graph, old.edge_count);
    graph_build(graph, pieces, move_edges, &job);
    size_t first_root_edge = graph->edge_count;
    for (size_t root = old.block_count; root < old.node_count; root++)
        copy_edges(graph, &old, root);
    translate_edges(graph, first_root_edge, job.numbers);
    g_array_append_vals(graph->roots, old.roots->data, old.roots->len);
    translate_weak_edges(old.weak_edges, job.numbers);
    g_array_unref(graph->weak_edges);
    graph->weak_edges = g_steal_pointer(&old.weak_edges);
    graph->sample_interval = old.sample_interval;
    graph->types = old.types;
    graph->by_address = job.numbers;
    graph_deinit(&old);
}

#include "scan/tour.h"

#include "scan/large_array.h"

#define NONE UINT32_MAX

enum {
    WALKERS = 64,
    LOT = 1024, /* A walker claims this many places in the order at once. */
    WIDE = 64,  /* A node with more edges is not walked: they are handed out, this many a time. */
};

struct walker {
    uint32_t *pending;
    size_t count, capacity;
    size_t place; /* The next of its lot. */
    uint32_t block;
};

struct tour {
    const struct graph *graph;
    uint64_t *seen; /* A bit for each block. */
    uint32_t *order;
    size_t places;
    /* What is still to be handed out: edges of roots and wide blocks, then every block. */
    size_t nodes_left;
    uint32_t edge, last_edge, next_block;
    struct walker walkers[WALKERS];
};

static inline bool is_seen(const struct tour *tour, uint32_t block)
{
    return tour->seen[block / 64] >> block % 64 & 1;
}

/* Leaves room for WIDE more. */
static inline uint32_t *top_of(struct walker *walker)
{
    if (G_UNLIKELY(walker->count + WIDE > walker->capacity)) {
        walker->capacity = 2 * walker->capacity + WIDE;
        walker->pending = g_renew(uint32_t, walker->pending, walker->capacity);
    }
    return walker->pending + walker->count;
}

/* The first edge ends up on top. */
static inline void push_edges(const struct tour *tour, struct walker *walker, uint32_t first,
                              uint32_t end)
{
    uint32_t *top = top_of(walker);
    while (end-- > first) {
        *top = tour->graph->edges[end];
        top += !is_seen(tour, *top);
    }
    walker->count = (size_t)(top - walker->pending);
}

static bool find_edges_to_hand_out(struct tour *tour)
{
    const struct graph *graph = tour->graph;
    while (tour->edge == tour->last_edge && tour->nodes_left) {
        size_t node = --tour->nodes_left;
        uint32_t first = graph->first_edge[node], end = graph->first_edge[node + 1];
        if (node >= graph->block_count || end - first > WIDE) {
            tour->edge = first;
            tour->last_edge = end;
        }
    }
    return tour->edge < tour->last_edge;
}

/* Returns false once there is nothing more. */
static bool hand_out(struct tour *tour, struct walker *walker)
{
    if (find_edges_to_hand_out(tour)) {
        uint32_t first = tour->edge;
        tour->edge += MIN(WIDE, tour->last_edge - first);
        push_edges(tour, walker, first, tour->edge);
        return true;
    }
    uint32_t first = tour->next_block, *pending = top_of(walker);
    tour->next_block += MIN(WIDE, tour->graph->block_count - first);
    for (uint32_t block = tour->next_block; block-- > first;)
        if (!is_seen(tour, block))
            pending[walker->count++] = block;
    return tour->next_block > first;
}

/* Moves the walker to a block that none has seen, if there is one. */
static inline bool advance(struct tour *tour, struct walker *walker)
{
    uint32_t block = NONE;
    do {
        while (!walker->count)
            if (!hand_out(tour, walker))
                return false;
        block = walker->pending[--walker->count];
    } while (is_seen(tour, block));
    tour->seen[block / 64] |= UINT64_C(1) << block % 64;
    walker->block = block;
    return true;
}

static inline void look_around(const struct tour *tour, struct walker *walker)
{
    const uint32_t *first = tour->graph->first_edge + walker->block;
    if (first[1] - first[0] <= WIDE)
        push_edges(tour, walker, first[0], first[1]);
}

static void line_up(struct tour *tour, struct walker *walker)
{
    if (walker->place % LOT == 0) {
        walker->place = tour->places;
        tour->places += LOT;
    }
    tour->order[walker->place++] = walker->block;
}

/* Each loop asks for what the next will read. */
static bool take_turns(struct tour *tour)
{
    const struct graph *graph = tour->graph;
    struct walker *moved[WALKERS];
    size_t count = 0;
    for (struct walker *walker = tour->walkers; walker < tour->walkers + WALKERS; walker++) {
        if (advance(tour, walker)) {
            graph_prefetch_node(graph, walker->block);
            moved[count++] = walker;
        }
    }
    for (size_t i = 0; i < count; i++) {
        graph_prefetch_edges(graph, moved[i]->block);
        line_up(tour, moved[i]);
    }
    for (size_t i = 0; i < count; i++)
        look_around(tour, moved[i]);
    return count > 0;
}

static void close_gaps(struct tour *tour)
{
    for (struct walker *walker = tour->walkers; walker < tour->walkers + WALKERS; walker++)
        while (walker->place % LOT)
            tour->order[walker->place++] = NONE;
    for (size_t place = 0, kept = 0; place < tour->places; place++)
        if (tour->order[place] != NONE)
            tour->order[kept++] = tour->order[place];
}

uint32_t *tour_find(const struct graph *graph)
{
    g_autofree uint64_t *seen = g_new0(uint64_t, graph->block_count / 64 + 1);
    struct tour tour = {graph, seen,
                        LARGE_NEW(uint32_t, graph->block_count + (size_t)WALKERS * LOT),
                        .nodes_left = graph->node_count};
    while (take_turns(&tour)) {
    }
    close_gaps(&tour);
    for (size_t i = 0; i < WALKERS; i++)
        g_free(tour.walkers[i].pending);
    return tour.order;
}

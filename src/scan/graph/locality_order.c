#include "scan/graph/locality_order.h"

#include "base/parallel_for.h"
#include "scan/graph/large_array.h"

#include <stdatomic.h>

#define NONE UINT32_MAX

enum {
    WALKERS = 64, /* For each thread. */
    LOT = 1024,   /* A walker claims this many places in the order at once. */
    WIDE = 64,    /* A node with more edges is not walked: they are handed out, this many a time. */
    STRETCH = 4096, /* A thread claims this many edges or blocks to hand out. */
};

/* Blocks for walkers to start from: the targets of some edges, or else some blocks themselves. */
struct stretch {
    const uint32_t *edges;
    uint32_t next, end;
};

struct tour {
    const struct graph *graph;
    _Atomic uint64_t *seen; /* A bit for each block. */
    uint32_t *order;
    atomic_size_t places;
    /* What is still to be claimed: edges of roots and wide blocks, then every block. */
    GMutex mutex;
    size_t nodes_left;
    struct stretch edges, blocks;
};

struct walker {
    uint32_t *pending;
    size_t count, capacity;
    size_t place; /* The next of its lot. */
    uint32_t block;
};

/* One thread's. */
struct party {
    struct tour *tour;
    const struct graph *graph;
    _Atomic uint64_t *seen;
    struct stretch stretch;
    bool claims_are_over;
    struct walker walkers[WALKERS];
};

static inline bool is_seen(const struct party *party, uint32_t block)
{
    return atomic_load_explicit(&party->seen[block / 64], memory_order_relaxed) >> block % 64 & 1;
}

/* Fails if another thread was quicker. */
static inline bool mark_seen(const struct party *party, uint32_t block)
{
    uint64_t bit = UINT64_C(1) << block % 64;
    return !(atomic_fetch_or_explicit(&party->seen[block / 64], bit, memory_order_relaxed) & bit);
}

/* At most WIDE. The first ends up on top. */
static inline void push(const struct party *party, struct walker *walker, struct stretch stretch)
{
    if (G_UNLIKELY(walker->count + WIDE > walker->capacity)) {
        walker->capacity = 2 * walker->capacity + WIDE;
        walker->pending = g_renew(uint32_t, walker->pending, walker->capacity);
    }
    uint32_t *top = walker->pending + walker->count;
    for (uint32_t at = stretch.end; at-- > stretch.next;) {
        *top = stretch.edges ? stretch.edges[at] : at;
        top += !is_seen(party, *top);
    }
    walker->count = (size_t)(top - walker->pending);
}

static struct stretch edges_of(const struct graph *graph, size_t node)
{
    return (struct stretch){graph->edges, graph->first_edge[node], graph->first_edge[node + 1]};
}

static uint32_t length_of(struct stretch stretch)
{
    return stretch.end - stretch.next;
}

static struct stretch cut(struct stretch *from, uint32_t most)
{
    struct stretch front = {from->edges, from->next, from->next + MIN(most, length_of(*from))};
    from->next = front.end;
    return front;
}

static struct stretch claim(struct tour *tour)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tour->mutex);
    while (!length_of(tour->edges) && tour->nodes_left) {
        struct stretch edges = edges_of(tour->graph, --tour->nodes_left);
        if (tour->nodes_left >= tour->graph->block_count || length_of(edges) > WIDE)
            tour->edges = edges;
    }
    return cut(length_of(tour->edges) ? &tour->edges : &tour->blocks, STRETCH);
}

/* Returns false once there is nothing more. */
static bool hand_out(struct party *party, struct walker *walker)
{
    if (!length_of(party->stretch) && !party->claims_are_over) {
        party->stretch = claim(party->tour);
        party->claims_are_over = !length_of(party->stretch);
    }
    if (party->claims_are_over)
        return false;
    push(party, walker, cut(&party->stretch, WIDE));
    return true;
}

/* Moves the walker to a block that none has seen, if there is one. */
static inline bool advance(struct party *party, struct walker *walker)
{
    do {
        while (!walker->count)
            if (!hand_out(party, walker))
                return false;
        walker->block = walker->pending[--walker->count];
    } while (is_seen(party, walker->block) || !mark_seen(party, walker->block));
    return true;
}

static inline void look_around(const struct party *party, struct walker *walker)
{
    struct stretch edges = edges_of(party->graph, walker->block);
    if (length_of(edges) <= WIDE)
        push(party, walker, edges);
}

static void line_up(struct tour *tour, struct walker *walker)
{
    if (walker->place % LOT == 0)
        walker->place = atomic_fetch_add(&tour->places, LOT);
    tour->order[walker->place++] = walker->block;
}

/* Each loop asks for what the next will read. */
static bool take_turns(struct party *party)
{
    struct walker *moved[WALKERS];
    size_t count = 0;
    for (struct walker *walker = party->walkers; walker < party->walkers + WALKERS; walker++)
        if (advance(party, walker))
            moved[count++] = walker;
    for (size_t i = 0; i < count; i++)
        graph_prefetch_node(party->graph, moved[i]->block);
    for (size_t i = 0; i < count; i++) {
        graph_prefetch_edges(party->graph, moved[i]->block);
        line_up(party->tour, moved[i]);
    }
    for (size_t i = 0; i < count; i++)
        look_around(party, moved[i]);
    return count > 0;
}

static void walk(void *context, G_GNUC_UNUSED size_t worker, G_GNUC_UNUSED size_t piece)
{
    struct tour *tour = context;
    struct party party = {tour, tour->graph, .seen = tour->seen};
    while (take_turns(&party)) {
    }
    for (struct walker *walker = party.walkers; walker < party.walkers + WALKERS; walker++) {
        while (walker->place % LOT)
            tour->order[walker->place++] = NONE;
        g_free(walker->pending);
    }
}

static void close_gaps(uint32_t *order, size_t places)
{
    for (size_t place = 0, kept = 0; place < places; place++)
        if (order[place] != NONE)
            order[kept++] = order[place];
}

uint32_t *locality_order_find(const struct graph *graph)
{
    g_autofree _Atomic uint64_t *seen = g_new0(_Atomic uint64_t, graph->block_count / 64 + 1);
    size_t spare_places = (size_t)PARALLEL_FOR_MOST_WORKERS * WALKERS * LOT;
    struct tour tour = {graph, seen, LARGE_NEW(uint32_t, graph->block_count + spare_places),
                        .nodes_left = graph->node_count, .blocks = {.end = graph->block_count}};
    g_mutex_init(&tour.mutex);
    /* A thread's first piece lasts until nothing is left to claim, and its others are empty. */
    parallel_for(graph->block_count / STRETCH + 1, walk, NULL, &tour);
    g_mutex_clear(&tour.mutex);
    close_gaps(tour.order, tour.places);
    return tour.order;
}

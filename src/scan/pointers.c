#include "scan/pointers.h"

enum {
    WORD = sizeof(uint64_t),
    WINDOW_SIZE = 128 << 10, /* It stays in the cache. */
    WIDEST_GAP = 4 << 10,    /* Reading this much between blocks is cheaper than another call. */
};

void pointers_init(struct pointers *pointers, const struct address_space *space,
                   struct block_table *blocks, struct graph *graph)
{
    *pointers = (struct pointers){space, blocks, graph, g_malloc(WINDOW_SIZE)};
}

void pointers_deinit(struct pointers *pointers)
{
    g_clear_pointer(&pointers->window, g_free);
}

static void visit_part(struct pointers *pointers, struct span part, pointer_visitor *visit,
                       void *context)
{
    for (uint64_t at = part.start; at < part.end; at += WINDOW_SIZE) {
        size_t size = MIN(part.end - at, WINDOW_SIZE);
        address_space_read(pointers->space, at, pointers->window, size);
        for (size_t i = 0; i < size / WORD; i++) {
            uint32_t block = block_table_find(pointers->blocks, pointers->window[i]);
            if (block != NO_BLOCK)
                visit(context, at + i * WORD, pointers->window[i], block);
        }
    }
}

void pointers_visit(struct pointers *pointers, struct span span, pointer_visitor *visit,
                    void *context)
{
    span.start += -span.start % WORD;
    if (span.start >= span.end)
        return;
    if (span.end - span.start <= WIDEST_GAP) {
        visit_part(pointers, span, visit, context);
        return;
    }
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct span));
    address_space_touched(pointers->space, span, parts);
    for (guint i = 0; i < parts->len; i++)
        visit_part(pointers, g_array_index(parts, struct span, i), visit, context);
}

/* Neighbouring words often point into one block, as a vector's do. */
static void add_edge(struct graph *graph, uint32_t block)
{
    bool has_edges = graph->edge_count > graph->first_edge[graph->node_count];
    if (block != NO_BLOCK && !(has_edges && graph->edges[graph->edge_count - 1] == block))
        graph_add_edge(graph, block);
}

static void link_pointer(void *graph, G_GNUC_UNUSED uint64_t where, G_GNUC_UNUSED uint64_t value,
                         uint32_t block)
{
    add_edge(graph, block);
}

void pointers_link(struct pointers *pointers, struct span span)
{
    pointers_visit(pointers, span, link_pointer, pointers->graph);
}

void pointers_link_value(struct pointers *pointers, uint64_t value)
{
    add_edge(pointers->graph, block_table_find(pointers->blocks, value));
}

static struct span span_of(const struct block_table *blocks, uint32_t block)
{
    return (struct span){blocks->starts[block], blocks->starts[block] + blocks->sizes[block]};
}

void pointers_link_between_blocks(struct pointers *pointers, struct span span)
{
    struct block_table *blocks = pointers->blocks;
    uint32_t block = block_table_before(blocks, span.start);
    for (block += block == NO_BLOCK; block < blocks->count && blocks->starts[block] < span.end;
         block++) {
        pointers_link(pointers, (struct span){span.start, blocks->starts[block]});
        span.start = MAX(span.start, span_of(blocks, block).end);
    }
    pointers_link(pointers, span);
}

/* Words of blocks that may be pointers, which are looked up together. */
struct batch {
    uint64_t values[BLOCK_PREFETCH_BATCH];
    uint32_t sources[BLOCK_PREFETCH_BATCH];
    size_t count;
};

static void end_blocks_before(struct graph *graph, uint32_t block)
{
    while (graph->node_count < block)
        graph_end_block(graph);
}

static void link_batch(struct pointers *pointers, struct batch *batch)
{
    block_table_prefetch(pointers->blocks, batch->values, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        uint32_t target = block_table_find(pointers->blocks, batch->values[i]);
        end_blocks_before(pointers->graph, batch->sources[i]);
        if (target != batch->sources[i])
            add_edge(pointers->graph, target);
    }
    batch->count = 0;
}

static void link_words(struct pointers *pointers, struct batch *batch, uint32_t block,
                       const uint64_t *words)
{
    struct span extent = pointers->blocks->extent;
    for (size_t i = 0, count = pointers->blocks->sizes[block] / WORD; i < count; i++) {
        if (words[i] - extent.start >= extent.end - extent.start)
            continue;
        batch->values[batch->count] = words[i];
        batch->sources[batch->count++] = block;
        if (batch->count == BLOCK_PREFETCH_BATCH)
            link_batch(pointers, batch);
    }
}

/* Deals with as many blocks from `first` on as one read can fetch, and returns the next. */
static uint32_t link_neighbours(struct pointers *pointers, uint32_t first)
{
    const struct block_table *blocks = pointers->blocks;
    struct span window = span_of(blocks, first);
    uint32_t next = first + 1;
    for (; next < blocks->count; next++) {
        struct span span = span_of(blocks, next);
        if (span.end - window.start > WINDOW_SIZE || span.start > window.end + WIDEST_GAP)
            break;
        window.end = MAX(window.end, span.end);
    }
    address_space_read(pointers->space, window.start, pointers->window, window.end - window.start);
    struct batch batch = {0};
    for (uint32_t block = first; block < next; block++)
        link_words(pointers, &batch, block,
                   pointers->window + (blocks->starts[block] - window.start) / WORD);
    link_batch(pointers, &batch);
    end_blocks_before(pointers->graph, next);
    return next;
}

void pointers_link_blocks(struct pointers *pointers)
{
    for (uint32_t block = 0; block < pointers->blocks->count;) {
        if (pointers->blocks->sizes[block] <= WINDOW_SIZE) {
            block = link_neighbours(pointers, block);
        } else {
            pointers_link(pointers, span_of(pointers->blocks, block++));
            graph_end_block(pointers->graph);
        }
    }
}

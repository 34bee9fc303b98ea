#include "scan/roots/block_links.h"

#include "scan/roots/pointers.h"
#include "scan/types/sketch.h"

enum {
    WORD = sizeof(uint64_t),
    PIECE_SIZE = 4 << 20,
    LEAST_WEIGHT = 32, /* Of a block, however small. */
};

/* Where a piece of the job begins. Only a block larger than a piece is cut. */
struct cut {
    uint32_t block;
    uint64_t offset;
};

struct job {
    const struct block_table *blocks;
    const uint64_t *reaches;
    const struct address_space *space;
    const GArray *cuts;
    struct weak_filter weak;
    struct sketch_filter addresses;
};

/* Words that may be pointers, which are looked up together. */
struct batch {
    uint64_t values[BLOCK_TABLE_BATCH];
    uint32_t sources[BLOCK_TABLE_BATCH];
    size_t count;
};

struct linker {
    const struct block_table *blocks;
    const uint64_t *reaches;
    const struct address_space *space;
    struct graph *piece;
    uint32_t first; /* The piece's first node. */
    const struct weak_filter *weak;
    uint64_t *window;
    struct sketch_writer sketch;
    struct batch batch;
};

static GArray *list_cuts(const struct block_table *blocks)
{
    GArray *cuts = g_array_new(FALSE, FALSE, sizeof(struct cut));
    uint64_t weight = PIECE_SIZE;
    for (uint32_t block = 0; block < blocks->count; block++) {
        uint64_t size = blocks->sizes[block];
        if (weight + size >= PIECE_SIZE) {
            for (uint64_t offset = 0; offset == 0 || offset < size; offset += PIECE_SIZE)
                g_array_append_vals(cuts, &(struct cut){block, offset}, 1);
            weight = 0;
        }
        weight += MAX(size, LEAST_WEIGHT);
    }
    return g_array_append_vals(cuts, &(struct cut){blocks->count, 0}, 1);
}

static inline void end_blocks_before(const struct linker *linker, uint32_t block)
{
    while (linker->first + linker->piece->node_count < block)
        graph_end_block(linker->piece);
}

static void link_batch(struct linker *linker)
{
    struct batch *batch = &linker->batch;
    uint32_t targets[BLOCK_TABLE_BATCH];
    block_table_find_all(linker->blocks, batch->values, batch->count, targets);
    for (size_t i = 0; i < batch->count; i++) {
        end_blocks_before(linker, batch->sources[i]);
        if (targets[i] != batch->sources[i] && targets[i] != NO_BLOCK)
            graph_add_new_edge(linker->piece, targets[i]);
    }
    batch->count = 0;
}

static inline void link_words(struct linker *linker, uint32_t block, const uint64_t *words,
                              size_t count)
{
    struct batch *batch = &linker->batch;
    const struct span extent = linker->blocks->extent;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (G_LIKELY(words[i] - extent.start >= extent.end - extent.start))
            continue;
        batch->values[batch->count] = words[i];
        batch->sources[batch->count++] = block;
        if (batch->count == BLOCK_TABLE_BATCH)
            link_batch(linker);
    }
}

static void link_large_block(struct linker *linker, struct cut from)
{
    uint64_t start = linker->blocks->starts[from.block];
    /* With a word of the next piece, since an unaligned pointer may lie across the two. */
    uint64_t end = start + MIN(linker->blocks->sizes[from.block], from.offset + PIECE_SIZE + WORD);
    g_autoptr(GArray) parts =
        address_space_pages(linker->space, (struct span){start + from.offset, end}, PAGES_TOUCHED);
    for (guint i = 0; i < parts->len; i++) {
        struct span part = g_array_index(parts, struct span, i);
        for (uint64_t at = part.start; at < part.end; at += POINTERS_WINDOW_SIZE) {
            size_t size = MIN(part.end - at, POINTERS_WINDOW_SIZE);
            struct span read =
                pointers_window_read(linker->space, (struct span){at, part.end}, linker->window);
            weak_pointers_link(linker->weak, linker->piece, linker->window, read, false);
            link_words(linker, from.block, linker->window, size / WORD);
            /* The last word of a piece that is not the last is the next one's. */
            if (at < start + from.offset + PIECE_SIZE)
                sketch_write(&linker->sketch, from.block, start, (at - start) / WORD,
                             linker->window,
                             (MIN(at + size, start + from.offset + PIECE_SIZE) - at) / WORD, true);
        }
    }
}

/* Deals with as many blocks from `first` on as one read can fetch, and returns the next. */
static uint32_t link_neighbours(struct linker *linker, uint32_t first, uint32_t limit)
{
    const uint64_t *starts = linker->blocks->starts, *sizes = linker->reaches;
    struct span window = {starts[first], starts[first] + sizes[first]};
    uint32_t next = first + 1;
    for (; next < limit; next++) {
        uint64_t end = starts[next] + sizes[next];
        if (end - window.start > POINTERS_WINDOW_SIZE ||
            starts[next] > window.end + POINTERS_WIDEST_GAP)
            break;
        window.end = MAX(window.end, end);
    }
    address_space_read(linker->space, window.start, linker->window, window.end - window.start);
    weak_pointers_link(linker->weak, linker->piece, linker->window, window, false);
    for (uint32_t block = first; block < next; block++) {
        const uint64_t *words = linker->window + (starts[block] - window.start) / WORD;
        link_words(linker, block, words, sizes[block] / WORD);
        sketch_write(&linker->sketch, block, starts[block], 0, words,
                     MIN(sizes[block], linker->blocks->sizes[block]) / WORD, false);
    }
    return next;
}

static void link_piece(void *context, struct graph *piece, size_t index)
{
    const struct job *job = context;
    struct cut from = g_array_index(job->cuts, struct cut, index);
    struct cut to = g_array_index(job->cuts, struct cut, index + 1);
    g_autofree uint64_t *window = pointers_window_create();
    struct linker linker = {job->blocks, job->reaches, job->space,      piece,
                            from.block,  &job->weak,   .window = window};
    linker.sketch = (struct sketch_writer){&job->addresses, .out = piece->sketch};
    for (uint32_t block = from.block; block < to.block + (to.offset > 0);) {
        if (job->blocks->sizes[block] <= POINTERS_WINDOW_SIZE)
            block = link_neighbours(&linker, block, to.block);
        else
            link_large_block(&linker, (struct cut){block++, from.offset});
    }
    link_batch(&linker);
    end_blocks_before(&linker, to.block);
}

void block_links_add(struct graph *graph, const struct block_table *blocks, const uint64_t *reaches,
                     const struct address_space *space)
{
    g_autoptr(GArray) cuts = list_cuts(blocks);
    struct job job = {blocks, reaches, space, .cuts = cuts};
    weak_filter_init(&job.weak, blocks);
    sketch_filter_init(&job.addresses, space);
    graph_build(graph, cuts->len - 1, link_piece, &job);
}

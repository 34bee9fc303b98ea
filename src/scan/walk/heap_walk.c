#include "scan/walk/heap_walk.h"

#include "scan/graph/large_array.h"
#include "scan/walk/arenas.h"
#include "scan/walk/cached_chunks.h"
#include "scan/walk/chunks.h"
#include "scan/walk/mapped_chunks.h"
#include "scan/walk/other_allocators.h"

/* Gives back the room to spare, and indexes what is left. */
static void finish_table(struct block_table *blocks)
{
    size_t room = blocks->count + 1;
    struct block_table finished = {blocks->count,
                                   g_renew(uint64_t, g_steal_pointer(&blocks->starts), room),
                                   g_renew(uint64_t, g_steal_pointer(&blocks->sizes), room),
                                   .sites = LARGE_NEW(uint32_t, room)};
    block_table_deinit(blocks);
    *blocks = finished;
    block_table_index(blocks);
}

void heap_walk_init(struct heap_walk *walk, struct block_table *blocks,
                    const struct address_space *space, const GArray *thread_pointers)
{
    *walk = (struct heap_walk){.spans = g_array_new(FALSE, FALSE, sizeof(struct span)),
                               .own = g_array_new(FALSE, FALSE, sizeof(struct span))};
    *blocks = (struct block_table){0};
    g_autoptr(GArray) arenas = g_array_new(FALSE, FALSE, sizeof(struct arena));
    g_autoptr(GArray) tops = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct heap_part));
    g_autoptr(GArray) likely_caches = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct walker walker = {
        walk, blocks, space, arenas, tops, parts, .likely_caches = likely_caches};
    arenas_find(&walker);
    walk->arenas = arenas->len;
    other_allocators_report(&walker);
    chunks_find_scattered(&walker);
    mapped_chunks_find(&walker);
    chunks_list(&walker);
    block_table_index(blocks);
    cached_chunks_remove(&walker, thread_pointers);
    g_free(walker.first_words);
    finish_table(blocks);
}

void heap_walk_deinit(struct heap_walk *walk)
{
    g_clear_pointer(&walk->spans, g_array_unref);
    g_clear_pointer(&walk->own, g_array_unref);
    for (size_t kind = 0; kind < HEAP_PROBLEM_KINDS; kind++)
        g_free(walk->problems[kind]);
    *walk = (struct heap_walk){0};
}

GArray *heap_walk_list_rest(const struct heap_walk *walk)
{
    GArray *rest = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct span span = {0, UINT64_MAX};
    for (guint i = 0; i < walk->spans->len; i++) {
        struct span heap = g_array_index(walk->spans, struct span, i);
        if (span.start < heap.start)
            g_array_append_vals(rest, &(struct span){span.start, heap.start}, 1);
        span.start = heap.end;
    }
    return g_array_append_val(rest, span);
}

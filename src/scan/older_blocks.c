#include "scan/older_blocks.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "scan/hold/thread_suspend.h"
#include "scan/walk/heap_walk.h"

static void copy_block(struct block_table *to, const struct block_table *from, uint32_t block)
{
    to->starts[to->count] = from->starts[block];
    to->sizes[to->count] = from->sizes[block];
    to->sites[to->count++] = from->sites[block];
}

/* Blocks may not overlap, so an older one from which recorded ones are cut becomes a root. */
static void merge(struct block_table *all, const struct block_table *recorded,
                  const struct block_table *walked, GArray *roots)
{
    uint32_t next = 0;
    for (uint32_t block = 0; block < walked->count; block++) {
        struct span span = {walked->starts[block], walked->starts[block] + walked->sizes[block]};
        for (; next < recorded->count && recorded->starts[next] < span.start; next++)
            copy_block(all, recorded, next);
        uint64_t taken = all->count ? all->starts[all->count - 1] + all->sizes[all->count - 1] : 0;
        uint64_t following = next < recorded->count ? recorded->starts[next] : UINT64_MAX;
        if (taken <= span.start && following >= span.end)
            copy_block(all, walked, block);
        else if (following != span.start)
            g_array_append_val(roots, span);
    }
    for (; next < recorded->count; next++)
        copy_block(all, recorded, next);
}

GArray *older_blocks_add(struct block_table *blocks, const struct address_space *space,
                         const GArray *threads)
{
    /* Thread-local storage starts at the descriptor, on one side or the other. */
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < threads->len; i++)
        g_array_append_val(pointers,
                           g_array_index(threads, struct still_thread, i).state.descriptor);
    CLEANUP(heap_walk_deinit) struct heap_walk walk = {0};
    CLEANUP(block_table_deinit) struct block_table walked = {0};
    heap_walk_init(&walk, &walked, space, pointers);
    size_t room = (size_t)blocks->count + walked.count;
    if (!walked.count || room > BLOCK_TABLE_LIMIT)
        return NULL;
    GArray *roots = heap_walk_list_rest(&walk);
    struct block_table all;
    block_table_init(&all, room);
    merge(&all, blocks, &walked, roots);
    block_table_deinit(blocks);
    *blocks = all;
    block_table_index(blocks);
    g_array_sort(roots, compare_leading_numbers);
    return roots;
}

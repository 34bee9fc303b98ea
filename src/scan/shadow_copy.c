#include "scan/shadow_copy.h"

#include "base/parallel_for.h"
#include "formats/ledger/shadow_reader.h"

/* Where one leaf's blocks go in the table. */
struct share {
    size_t first, room, count;
};

struct copier {
    struct block_table *table;
    uint32_t site_count;
    struct shadow_reader *readers[PARALLEL_FOR_MOST_WORKERS];
    GArray *leaves;
    struct share *shares;
    GAsyncQueue *excused;
};

struct filling {
    const struct copier *copier;
    struct share share;
};

static void note_any(void *has_any, G_GNUC_UNUSED const struct live_block *blocks,
                     G_GNUC_UNUSED size_t count)
{
    *(bool *)has_any = true;
}

bool shadow_has_start_in(const struct address_space *space, const struct held_process *process,
                         struct span span)
{
    bool has_any = false;
    struct shadow_reader *reader = shadow_reader_create(space, process->shadow_root, 0);
    shadow_reader_list(reader, span, note_any, &has_any);
    shadow_reader_destroy(reader);
    return has_any;
}

static void add_block(const struct copier *copier, struct share *share,
                      const struct live_block *block)
{
    const struct block_table *table = copier->table;
    size_t end = share->first + share->count, at = end;
    while (at > share->first && table->starts[at - 1] > block->start)
        at--;
    /* A thread that could not be held may have added blocks since they were counted. */
    if (share->count == share->room || (at > share->first && table->starts[at - 1] == block->start))
        return;
    for (share->count++; end > at; end--)
        block_table_move(table, end - 1, end);
    table->starts[at] = block->start;
    table->sizes[at] = block->size;
    table->sites[at] = block->site <= copier->site_count ? block->site : 0;
    if (block->is_ignored)
        g_async_queue_push(copier->excused, GSIZE_TO_POINTER(block->start));
}

static void add_blocks(void *context, const struct live_block *blocks, size_t count)
{
    struct filling *filling = context;
    for (size_t i = 0; i < count; i++)
        add_block(filling->copier, &filling->share, &blocks[i]);
}

static void count_leaf(void *context, size_t worker, size_t index)
{
    const struct copier *copier = context;
    copier->shares[index].room = shadow_reader_count(
        copier->readers[worker], g_array_index(copier->leaves, struct span, index));
}

static void copy_leaf(void *context, size_t worker, size_t index)
{
    const struct copier *copier = context;
    struct filling filling = {copier, copier->shares[index]};
    if (filling.share.room)
        shadow_reader_list(copier->readers[worker],
                           g_array_index(copier->leaves, struct span, index), add_blocks, &filling);
    copier->shares[index] = filling.share;
}

/* Returns the room that all of them need. */
static size_t place_shares(const struct copier *copier)
{
    size_t total = 0;
    for (guint i = 0; i < copier->leaves->len; i++) {
        copier->shares[i].first = total;
        total += copier->shares[i].room;
    }
    return total;
}

static void close_gaps(const struct copier *copier)
{
    struct block_table *table = copier->table;
    for (guint i = 0; i < copier->leaves->len; i++) {
        const struct share *share = &copier->shares[i];
        for (size_t block = 0; share->first != table->count && block < share->count; block++)
            block_table_move(table, share->first + block, table->count + block);
        table->count += (uint32_t)share->count;
    }
}

static bool copy_leaves(struct copier *copier)
{
    g_autoptr(GArray) leaves = copier->leaves = shadow_reader_leaves(copier->readers[0]);
    g_autofree struct share *shares = copier->shares = g_new0(struct share, leaves->len);
    /* Counting first lets each thread write straight into the table. */
    parallel_for(leaves->len, count_leaf, NULL, copier);
    size_t room = place_shares(copier);
    if (room > BLOCK_TABLE_LIMIT)
        return false;
    block_table_init(copier->table, room);
    parallel_for(leaves->len, copy_leaf, NULL, copier);
    close_gaps(copier);
    block_table_index(copier->table);
    return true;
}

bool shadow_copy(struct block_table *table, const struct address_space *space,
                 const struct held_process *process, uint32_t site_count, GArray *excused)
{
    g_autoptr(GAsyncQueue) found = g_async_queue_new();
    struct copier copier = {table, site_count, .excused = found};
    for (size_t i = 0; i < PARALLEL_FOR_MOST_WORKERS; i++)
        copier.readers[i] = shadow_reader_create(space, process->shadow_root, process->site_base);
    bool fits = copy_leaves(&copier);
    for (size_t i = 0; i < PARALLEL_FOR_MOST_WORKERS; i++)
        shadow_reader_destroy(copier.readers[i]);
    for (uint64_t start; (start = GPOINTER_TO_SIZE(g_async_queue_try_pop(found)));)
        g_array_append_val(excused, start);
    return fits;
}

#include "supervisor/resident/page_shares.h"

#include "ledger/sample_weight.h"

enum { USUAL_QUANTUM = 16 };

/* Neighbours in a slab that have one site. A block that lies in two is in `blocks` only once. */
struct slab_holder {
    uint32_t site;
    uint64_t shares, blocks, bytes;
};

struct passed {
    uint64_t resident, untouched;
};

void page_shares_init(struct page_shares *shares)
{
    shares->wastes = g_array_new(FALSE, FALSE, sizeof(struct waste));
    shares->rows = g_hash_table_new(NULL, NULL);
    shares->quantum = USUAL_QUANTUM;
}

void page_shares_deinit(struct page_shares *shares)
{
    g_clear_pointer(&shares->wastes, g_array_unref);
    g_clear_pointer(&shares->rows, g_hash_table_unref);
    g_clear_pointer(&shares->holders, g_free);
}

static struct waste *row_of(struct page_shares *shares, uint32_t site)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(shares->rows, GUINT_TO_POINTER(site)));
    if (!number) {
        number = g_array_append_vals(shares->wastes, &(struct waste){.site = {site}}, 1)->len;
        g_hash_table_insert(shares->rows, GUINT_TO_POINTER(site), GUINT_TO_POINTER(number));
    }
    return &g_array_index(shares->wastes, struct waste, number - 1);
}

static inline struct passed pass_to(struct page_shares *shares, uint64_t address)
{
    struct passed passed = {0};
    while (shares->cursor < address) {
        if (G_UNLIKELY(shares->cursor >= shares->run.end))
            shares->run = shares->run_at(shares->context, shares->cursor);
        uint64_t bytes = MIN(address, shares->run.end) - shares->cursor;
        passed.resident += shares->run.presence == PRESENCE_RESIDENT ? bytes : 0;
        passed.untouched += shares->run.presence == PRESENCE_UNTOUCHED ? bytes : 0;
        shares->cursor += bytes;
    }
    return passed;
}

static inline void pass_gap(struct page_shares *shares, uint64_t end)
{
    if (end >= shares->cursor + shares->least_gap)
        shares->unused += pass_to(shares, end).resident;
    else
        shares->cursor = MAX(shares->cursor, end);
}

static void pass_idle(struct page_shares *shares, uint64_t end)
{
    if (shares->region.kind == HEAP_KIND_NONE)
        shares->cursor = MAX(shares->cursor, end);
    shares->idle[shares->region.kind] += pass_to(shares, end).resident;
}

static void share_out(struct page_shares *shares)
{
    uint64_t all = 0, counted = 0, given = 0;
    for (size_t i = 0; i < shares->holder_count; i++)
        all += shares->holders[i].shares;
    for (size_t i = 0; all && i < shares->holder_count; i++) {
        const struct slab_holder *holder = &shares->holders[i];
        counted += holder->shares;
        uint64_t share = shares->unused * counted / all - given;
        given += share;
        if (!holder->site)
            continue;
        struct waste *row = row_of(shares, holder->site);
        row->pinned += share;
        row->pinning_blocks += holder->blocks;
        row->pinning_bytes += holder->bytes;
    }
    shares->pinned += given;
}

/* Returns whether its blocks pinned anything. */
static bool close_slab(struct page_shares *shares)
{
    pass_gap(shares, shares->slab.end);
    bool pins = shares->unused > slab_overhead(shares->region.kind, shares->slab);
    if (pins)
        share_out(shares);
    shares->unused = shares->holder_count = 0;
    shares->slab = (struct span){0};
    return pins;
}

static void open_slab(struct page_shares *shares, uint64_t address, struct slot slot)
{
    shares->slab = span_within(slab_at(&shares->region, address, slot.size, shares->page_size),
                               shares->region.span);
    shares->slab.start = MIN(shares->slab.start, shares->slab.end);
    shares->least_gap = slot.least_gap;
    pass_idle(shares, shares->slab.start);
}

static inline void hold(struct page_shares *shares, const struct live_block *block, bool is_new)
{
    if (!shares->holder_count || shares->holders[shares->holder_count - 1].site != block->site) {
        if (G_UNLIKELY(shares->holder_count == shares->holder_room)) {
            shares->holder_room = 2 * shares->holder_room + 64;
            shares->holders = g_renew(struct slab_holder, shares->holders, shares->holder_room);
        }
        shares->holders[shares->holder_count++] = (struct slab_holder){.site = block->site};
    }
    struct slab_holder *holder = &shares->holders[shares->holder_count - 1];
    holder->shares++;
    holder->blocks += is_new;
    holder->bytes += is_new ? block->size : 0;
}

static void add_untouched(struct page_shares *shares, const struct live_block *block,
                          uint64_t bytes)
{
    uint64_t blocks = 1;
    if (shares->sample_interval) {
        struct ledger_amount weight = sample_weight(shares->sample_interval, block->size);
        bytes = (__uint128_t)bytes * weight.bytes / block->size;
        blocks = (weight.blocks + LEDGER_SAMPLED_BLOCK / 2) / LEDGER_SAMPLED_BLOCK;
    }
    struct waste *row = row_of(shares, block->site);
    row->untouched += bytes;
    row->untouched_blocks += blocks;
    shares->untouched += bytes;
}

static inline void pass_block(struct page_shares *shares, const struct live_block *block,
                              uint64_t slot_end)
{
    if (G_UNLIKELY(slot_end > shares->run.end || shares->run.presence != PRESENCE_RESIDENT)) {
        shares->cursor = MAX(shares->cursor, block->start);
        uint64_t untouched = pass_to(shares, block->start + block->size).untouched;
        if (untouched && block->site)
            add_untouched(shares, block, untouched);
    }
    shares->cursor = MAX(shares->cursor, slot_end);
}

static void add_lone_block(struct page_shares *shares, const struct live_block *block)
{
    uint64_t first_page = block->start & -shares->page_size;
    shares->slab.end = CLAMP(first_page, shares->slab.start, shares->slab.end);
    close_slab(shares);
    pass_idle(shares, first_page);
    pass_block(shares, block, block->start + block->size);
    /* Allocators differ in how far they round it up, so only its last page is surely its own. */
    if (shares->region.kind != HEAP_KIND_NONE)
        shares->cursor = (shares->cursor + shares->page_size - 1) & -shares->page_size;
}

static inline void add_block(struct page_shares *shares, const struct live_block *block)
{
    /* Redis builds its jemalloc with a smaller one. */
    if (block->start % USUAL_QUANTUM && block->size > sizeof(uint64_t))
        shares->quantum = sizeof(uint64_t);
    struct slot slot = slot_of(shares->region.kind, block->size, shares->quantum);
    if (G_UNLIKELY(slot.is_alone))
        return add_lone_block(shares, block);
    uint64_t start = block->start - slot.header, end = block->start + slot.size;
    if (start >= shares->slab.end) {
        close_slab(shares);
        open_slab(shares, start, slot);
    }
    pass_gap(shares, start);
    hold(shares, block, true);
    pass_block(shares, block, end);
    shares->least_gap = slot.least_gap;
    if (end > shares->slab.end) {
        bool is_counted = close_slab(shares);
        open_slab(shares, end - 1, slot);
        hold(shares, block, !is_counted);
    }
}

/* Most blocks are like the one before, and follow it closely in the same slab. Takes those that
 * come after `block`, which has just been added, and returns the last. */
static const struct live_block *
add_alike(struct page_shares *shares, const struct live_block *block, const struct live_block *end)
{
    if (block + 1 == end || block[1].size != block->size || !shares->holder_count ||
        shares->run.presence != PRESENCE_RESIDENT)
        return block;
    struct slot slot = slot_of(shares->region.kind, block->size, shares->quantum);
    uint64_t cursor = shares->cursor, limit = MIN(shares->slab.end, shares->run.end);
    const struct live_block *next = block + 1;
    for (;
         next < end && next->size == block->size && next->site == block->site &&
         next->start - slot.header - cursor < slot.least_gap && next->start + slot.size <= limit &&
         next->start % USUAL_QUANTUM == block->start % USUAL_QUANTUM;
         next++)
        cursor = next->start + slot.size;
    uint64_t count = (uint64_t)(next - block - 1);
    struct slab_holder *holder = &shares->holders[shares->holder_count - 1];
    holder->shares += count;
    holder->blocks += count;
    holder->bytes += count * block->size;
    shares->cursor = cursor;
    return next - 1;
}

void page_shares_begin_region(struct page_shares *shares, struct heap_region region)
{
    shares->region = region;
    shares->cursor = MAX(shares->cursor, region.span.start);
}

void page_shares_add(struct page_shares *shares, const struct live_block *blocks, size_t count)
{
    for (const struct live_block *block = blocks, *end = blocks + count; block < end; block++) {
        add_block(shares, block);
        block = add_alike(shares, block, end);
    }
}

void page_shares_end_region(struct page_shares *shares)
{
    close_slab(shares);
    pass_idle(shares, shares->region.span.end);
}

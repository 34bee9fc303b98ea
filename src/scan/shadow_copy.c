#include "scan/shadow_copy.h"

#include "base/parallel_for.h"
#include "ledger/shadow_layout.h"

enum {
    PLANE_BRANCHES = SHADOW_ROOT_BRANCHES / SHADOW_PLANES,
    SLICE_ENTRIES = 1 << 14, /* Of a leaf. They stay in the cache. */
    SLICES = SHADOW_LEAF_ENTRIES / SLICE_ENTRIES,
};

/* Where each plane has its entries for one stretch of addresses. */
struct leaf_set {
    uint64_t start;
    uint64_t leaves[SHADOW_PLANES];
    size_t planes;
    bool has_blocks[SLICES];
    size_t first, room, count; /* Of its blocks in the table. */
};

struct copier {
    struct block_table *table;
    const struct address_space *space;
    const struct held_process *process;
    uint32_t site_count;
    GArray *sets;
    GAsyncQueue *excused;
};

static void list_branch(const struct copier *copier, const uint64_t *root, uint64_t index)
{
    uint64_t any = 0;
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
        any |= root[plane * PLANE_BRANCHES + index];
    if (!any)
        return;
    g_autofree uint64_t *leaves = g_new(uint64_t, (size_t)SHADOW_PLANES * SHADOW_BRANCH_LEAVES);
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
        address_space_read_touched(copier->space, root[plane * PLANE_BRANCHES + index],
                                   leaves + plane * SHADOW_BRANCH_LEAVES,
                                   SHADOW_BRANCH_LEAVES * sizeof *leaves);
    for (uint64_t i = 0; i < SHADOW_BRANCH_LEAVES; i++) {
        struct leaf_set set = {.start = (index * SHADOW_BRANCH_LEAVES + i) << SHADOW_LEAF_SHIFT};
        for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
            if (leaves[plane * SHADOW_BRANCH_LEAVES + i])
                set.leaves[set.planes++] = leaves[plane * SHADOW_BRANCH_LEAVES + i];
        if (set.planes)
            g_array_append_val(copier->sets, set);
    }
}

static uint64_t read_entry(const struct address_space *space, const struct held_process *process,
                           uint64_t address)
{
    uint64_t key = shadow_coarse_key(address);
    uint64_t steps[] = {key >> SHADOW_BRANCH_SHIFT,
                        (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES,
                        (key >> SHADOW_GRANULE_SHIFT) % SHADOW_LEAF_ENTRIES};
    uint64_t word = process->shadow_root;
    for (size_t i = 0; word && i < G_N_ELEMENTS(steps); i++)
        address_space_read(space, word + steps[i] * sizeof word, &word, sizeof word);
    return word;
}

bool shadow_has_start_in(const struct address_space *space, const struct held_process *process,
                         struct span span)
{
    for (uint64_t address = span.start; address < span.end; address += SHADOW_GRANULE)
        if (read_entry(space, process, address) & SHADOW_LIVE)
            return true;
    return false;
}

/* It may lie in the next leaf, so it is looked up afresh. */
static uint64_t upper_half(const struct copier *copier, uint64_t block)
{
    return read_entry(copier->space, copier->process, block + SHADOW_GRANULE) &
           ~(uint64_t)UINT32_MAX;
}

/* A thread that could not be held may have added blocks since they were counted. */
static void add_block(const struct copier *copier, struct leaf_set *set, uint64_t granule,
                      uint64_t entry)
{
    const struct block_table *table = copier->table;
    uint64_t start = granule | (entry & SHADOW_PLACE);
    uint64_t site = shadow_entry_site(entry) - copier->process->site_base;
    /* The planes give a granule's few blocks in any order, and only a stale entry repeats one. */
    size_t end = set->first + set->count, at = end;
    while (at > set->first && table->starts[at - 1] > start)
        at--;
    if (set->count == set->room || (at > set->first && table->starts[at - 1] == start))
        return;
    for (set->count++; end > at; end--)
        block_table_move(table, end - 1, end);
    table->starts[at] = start;
    table->sizes[at] = entry >> 32 | (entry & SHADOW_HUGE ? upper_half(copier, start) : 0);
    table->sites[at] = site <= copier->site_count ? (uint32_t)site : 0;
    if (entry & SHADOW_IGNORED)
        g_async_queue_push(copier->excused, GSIZE_TO_POINTER(start));
}

static void add_slice(const struct copier *copier, struct leaf_set *set, uint64_t start,
                      const uint64_t *entries)
{
    /* Live entries come at no rhythm, so they are picked out without a branch. */
    uint16_t used[SLICE_ENTRIES];
    size_t count = 0, planes = set->planes;
    for (size_t i = 0; i < SLICE_ENTRIES; i++) {
        uint64_t any = entries[i];
        for (size_t plane = 1; plane < planes; plane++)
            any |= entries[plane * SLICE_ENTRIES + i];
        used[count] = (uint16_t)i;
        count += any & SHADOW_LIVE;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t at = used[i]; at < planes * SLICE_ENTRIES; at += SLICE_ENTRIES)
            if (entries[at] & SHADOW_LIVE)
                add_block(copier, set, start + (uint64_t)used[i] * SHADOW_GRANULE, entries[at]);
}

/* Returns whether any of it has been touched. */
static bool read_slice(const struct copier *copier, const struct leaf_set *set, size_t slice,
                       uint64_t *entries)
{
    size_t size = SLICE_ENTRIES * sizeof *entries;
    bool is_touched = false;
    for (size_t plane = 0; plane < set->planes; plane++)
        is_touched |= address_space_read_touched(copier->space, set->leaves[plane] + slice * size,
                                                 entries + plane * SLICE_ENTRIES, size);
    return is_touched;
}

static struct leaf_set *set_at(const struct copier *copier, size_t index)
{
    return &g_array_index(copier->sets, struct leaf_set, index);
}

static void count_set(void *context, G_GNUC_UNUSED size_t worker, size_t index)
{
    struct leaf_set *set = set_at(context, index);
    g_autofree uint64_t *entries = g_new(uint64_t, set->planes * SLICE_ENTRIES);
    for (size_t slice = 0; slice < SLICES; slice++) {
        if (!read_slice(context, set, slice, entries))
            continue;
        size_t live = 0;
        for (size_t i = 0, count = set->planes * SLICE_ENTRIES; i < count; i++)
            live += entries[i] & SHADOW_LIVE;
        set->room += live;
        set->has_blocks[slice] = live > 0;
    }
}

static void copy_set(void *context, G_GNUC_UNUSED size_t worker, size_t index)
{
    struct leaf_set set = *set_at(context, index);
    g_autofree uint64_t *entries = g_new(uint64_t, set.planes * SLICE_ENTRIES);
    for (size_t slice = 0; slice < SLICES; slice++)
        if (set.has_blocks[slice] && read_slice(context, &set, slice, entries))
            add_slice(context, &set, set.start + slice * SLICE_ENTRIES * SHADOW_GRANULE, entries);
    set_at(context, index)->count = set.count;
}

/* Returns the room that all of them need. */
static size_t place_sets(const struct copier *copier)
{
    size_t total = 0;
    for (guint i = 0; i < copier->sets->len; i++) {
        set_at(copier, i)->first = total;
        total += set_at(copier, i)->room;
    }
    return total;
}

static void close_gaps(const struct copier *copier)
{
    struct block_table *table = copier->table;
    for (guint i = 0; i < copier->sets->len; i++) {
        const struct leaf_set *set = set_at(copier, i);
        for (size_t block = 0; set->first != table->count && block < set->count; block++)
            block_table_move(table, set->first + block, table->count + block);
        table->count += (uint32_t)set->count;
    }
}

bool shadow_copy(struct block_table *table, const struct address_space *space,
                 const struct held_process *process, uint32_t site_count, GArray *excused)
{
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(struct leaf_set));
    g_autoptr(GAsyncQueue) found = g_async_queue_new();
    struct copier copier = {table, space, process, site_count, sets, found};
    g_autofree uint64_t *root = g_new(uint64_t, SHADOW_ROOT_BRANCHES);
    address_space_read_touched(space, process->shadow_root, root,
                               SHADOW_ROOT_BRANCHES * sizeof *root);
    for (uint64_t i = 0; i < PLANE_BRANCHES; i++)
        list_branch(&copier, root, i);
    /* Counting first lets each thread write straight into the table. */
    parallel_for(sets->len, count_set, NULL, &copier);
    size_t room = place_sets(&copier);
    if (room > BLOCK_TABLE_LIMIT)
        return false;
    block_table_init(table, room);
    parallel_for(sets->len, copy_set, NULL, &copier);
    close_gaps(&copier);
    for (uint64_t start; (start = GPOINTER_TO_SIZE(g_async_queue_try_pop(found)));)
        g_array_append_val(excused, start);
    block_table_index(table);
    return true;
}

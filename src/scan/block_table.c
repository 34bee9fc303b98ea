#include "scan/block_table.h"

#include "scan/large_array.h"

enum { PLANE_BRANCHES = SHADOW_ROOT_BRANCHES / SHADOW_PLANES };

struct copier {
    struct block_table *table;
    const struct address_space *space;
    const struct held_process *process;
    uint32_t site_count;
    uint64_t (*branches)[SHADOW_BRANCH_LEAVES]; /* By plane. */
    uint64_t (*leaves)[SHADOW_LEAF_ENTRIES];
};

static void make_room(struct block_table *table)
{
    size_t needed = table->count + (size_t)SHADOW_PLANES * SHADOW_LEAF_ENTRIES;
    if (needed <= table->capacity)
        return;
    table->capacity = MAX(needed, table->capacity + table->capacity / 2);
    table->starts = LARGE_RENEW(uint64_t, table->starts, table->capacity);
    table->sizes = LARGE_RENEW(uint64_t, table->sizes, table->capacity);
    table->sites = LARGE_RENEW(uint32_t, table->sites, table->capacity);
}

/* It may lie in the next leaf, so it is looked up afresh. */
static uint64_t upper_half(const struct copier *copier, uint64_t block)
{
    uint64_t key = shadow_coarse_key(block + SHADOW_GRANULE);
    uint64_t steps[] = {key >> SHADOW_BRANCH_SHIFT,
                        (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES,
                        (key >> SHADOW_GRANULE_SHIFT) % SHADOW_LEAF_ENTRIES};
    uint64_t word = copier->process->shadow_root;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        address_space_read(copier->space, word + steps[i] * sizeof word, &word, sizeof word);
    return word & ~(uint64_t)UINT32_MAX;
}

static void add_block(const struct copier *copier, uint64_t granule, uint64_t entry)
{
    struct block_table *table = copier->table;
    uint64_t start = granule | (entry & SHADOW_PLACE);
    uint64_t site = shadow_entry_site(entry) - copier->process->site_base;
    /* The planes give a granule's few blocks in any order. */
    uint32_t at = table->count++;
    for (; at > 0 && table->starts[at - 1] > start; at--) {
        table->starts[at] = table->starts[at - 1];
        table->sizes[at] = table->sizes[at - 1];
        table->sites[at] = table->sites[at - 1];
    }
    table->starts[at] = start;
    table->sizes[at] = entry >> 32 | (entry & SHADOW_HUGE ? upper_half(copier, start) : 0);
    table->sites[at] = site <= copier->site_count ? (uint32_t)site : 0;
}

static void index_region(struct block_table *table, uint64_t number, uint32_t first)
{
    struct block_region region = {number, g_new(uint32_t, BLOCK_CELLS + 1)};
    for (uint64_t cell = 0; cell <= BLOCK_CELLS; cell++) {
        uint64_t address = (number << SHADOW_LEAF_SHIFT) + (cell << BLOCK_CELL_SHIFT);
        while (first < table->count && table->starts[first] < address)
            first++;
        region.blocks_before[cell] = first;
    }
    g_array_append_val(table->regions, region);
    table->recent = region;
}

static void copy_region(const struct copier *copier, uint64_t number)
{
    size_t planes = 0;
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++) {
        uint64_t leaf = copier->branches[plane][number % SHADOW_BRANCH_LEAVES];
        if (leaf)
            address_space_read_touched(copier->space, leaf, copier->leaves[planes++],
                                       sizeof *copier->leaves);
    }
    if (!planes)
        return;
    uint32_t first = copier->table->count;
    make_room(copier->table);
    for (uint64_t i = 0; i < SHADOW_LEAF_ENTRIES; i++)
        for (size_t plane = 0; plane < planes; plane++)
            if (copier->leaves[plane][i] & SHADOW_LIVE)
                add_block(copier, number << SHADOW_LEAF_SHIFT | i << SHADOW_GRANULE_SHIFT,
                          copier->leaves[plane][i]);
    if (copier->table->count > first)
        index_region(copier->table, number, first);
}

static void copy_branch(const struct copier *copier, const uint64_t *root, uint64_t index)
{
    uint64_t any = 0;
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
        any |= root[plane * PLANE_BRANCHES + index];
    for (size_t plane = 0; any && plane < SHADOW_PLANES; plane++)
        address_space_read_touched(copier->space, root[plane * PLANE_BRANCHES + index],
                                   copier->branches[plane], sizeof *copier->branches);
    for (uint64_t i = 0;
         any && i < SHADOW_BRANCH_LEAVES && copier->table->count < BLOCK_TABLE_LIMIT; i++)
        copy_region(copier, index * SHADOW_BRANCH_LEAVES + i);
}

static void region_deinit(gpointer region)
{
    g_free(((struct block_region *)region)->blocks_before);
}

bool block_table_init(struct block_table *table, const struct address_space *space,
                      const struct held_process *process, uint32_t site_count)
{
    *table =
        (struct block_table){.regions = g_array_new(FALSE, FALSE, sizeof(struct block_region))};
    g_array_set_clear_func(table->regions, region_deinit);
    struct copier copier = {table,
                            space,
                            process,
                            site_count,
                            g_malloc_n(SHADOW_PLANES, sizeof *copier.branches),
                            g_malloc_n(SHADOW_PLANES, sizeof *copier.leaves)};
    g_autofree uint64_t *root = g_new(uint64_t, SHADOW_ROOT_BRANCHES);
    address_space_read_touched(space, process->shadow_root, root,
                               SHADOW_ROOT_BRANCHES * sizeof *root);
    for (uint64_t i = 0; i < PLANE_BRANCHES; i++)
        copy_branch(&copier, root, i);
    g_free(copier.branches);
    g_free(copier.leaves);
    if (table->count)
        table->extent = (struct span){table->starts[0], table->starts[table->count - 1] +
                                                            table->sizes[table->count - 1] + 1};
    return table->count < BLOCK_TABLE_LIMIT;
}

void block_table_deinit(struct block_table *table)
{
    g_free(table->starts);
    g_free(table->sizes);
    g_free(table->sites);
    g_clear_pointer(&table->regions, g_array_unref);
    *table = (struct block_table){0};
}

static struct block_region region_before(const struct block_table *table, uint64_t number)
{
    const struct block_region *region = &g_array_index(table->regions, struct block_region, 0);
    for (guint count = table->regions->len; count > 1; count -= count / 2)
        region += region[count / 2].number <= number ? count / 2 : 0;
    return *region;
}

uint32_t block_table_before(struct block_table *table, uint64_t address)
{
    if (!table->count || address < table->extent.start)
        return NO_BLOCK;
    uint64_t number = address >> SHADOW_LEAF_SHIFT;
    if (table->recent.number != number)
        table->recent = region_before(table, number);
    if (table->recent.number != number)
        return table->recent.blocks_before[BLOCK_CELLS] - 1;
    const uint32_t *cell =
        &table->recent.blocks_before[(address >> BLOCK_CELL_SHIFT) % BLOCK_CELLS];
    uint32_t after = cell[1];
    while (after > cell[0] && table->starts[after - 1] > address)
        after--;
    return after - 1;
}

void block_table_prefetch(const struct block_table *table, const uint64_t *addresses, size_t count)
{
    const uint32_t *cells[BLOCK_PREFETCH_BATCH];
    size_t far = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = addresses[i] >> SHADOW_LEAF_SHIFT;
        if (number == table->recent.number)
            continue;
        cells[far] = region_before(table, number).blocks_before +
                     (addresses[i] >> BLOCK_CELL_SHIFT) % BLOCK_CELLS + 1;
        __builtin_prefetch(cells[far++]);
    }
    for (size_t i = 0; i < far; i++) {
        uint32_t last = *cells[i] - (*cells[i] > 0), first = cells[i][-1];
        __builtin_prefetch(table->starts + first);
        __builtin_prefetch(table->starts + last);
        __builtin_prefetch(table->sizes + first);
        __builtin_prefetch(table->sizes + last);
    }
}

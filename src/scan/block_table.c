#include "scan/block_table.h"

#include "base/parallel_for.h"
#include "scan/graph/large_array.h"

enum {
    WORD = sizeof(uint64_t),
    AHEAD = 32,
    CELL_WORDS = 64,
    REGION_SHIFT = 22,
    REGION_CELLS = (1 << REGION_SHIFT) / WORD / CELL_WORDS,
    LEAST_FOR_CELLS = 2048, /* With fewer blocks, a region's cells would outweigh them. */
};

/* One read tells which block an address follows, and whether it is that block's start. */
struct __attribute__((packed, aligned(4))) block_cell {
    uint64_t starts; /* A bit for each word. */
    uint32_t blocks_before;
};

/* An aligned stretch of addresses in which some blocks start. */
struct region {
    uint64_t number;
    uint32_t first, end;
    struct block_cell *cells; /* NULL if it is searched by halving. */
};

void block_table_init(struct block_table *table, size_t room)
{
    *table = (struct block_table){.starts = LARGE_NEW(uint64_t, room),
                                  .sizes = LARGE_NEW(uint64_t, room),
                                  .sites = LARGE_NEW(uint32_t, room)};
}

void block_table_deinit(struct block_table *table)
{
    block_table_drop_addresses(table);
    g_free(table->sizes);
    g_free(table->sites);
    *table = (struct block_table){0};
}

void block_table_drop_addresses(struct block_table *table)
{
    g_clear_pointer(&table->starts, g_free);
    g_clear_pointer(&table->cells, g_free);
    g_clear_pointer(&table->regions, g_array_unref);
}

/* The first block from `first` on must start at or below the address. */
static uint32_t halve(const struct block_table *table, uint32_t first, uint32_t end,
                      uint64_t address)
{
    for (uint32_t count = end - first; count > 1; count -= count / 2)
        first += table->starts[first + count / 2] <= address ? count / 2 : 0;
    return first;
}

static struct region *region_at(const struct block_table *table, size_t index)
{
    return &g_array_index(table->regions, struct region, index);
}

static size_t cell_of(uint64_t address)
{
    return address / WORD / CELL_WORDS % REGION_CELLS;
}

static void fill_cells(void *context, G_GNUC_UNUSED size_t worker, size_t index)
{
    const struct block_table *table = context;
    const struct region *region = region_at(table, index);
    uint32_t block = region->first;
    for (size_t cell = 0; region->cells && cell < REGION_CELLS; cell++) {
        struct block_cell filled = {0, block};
        for (; block < region->end && cell_of(table->starts[block]) == cell; block++)
            filled.starts |= UINT64_C(1) << table->starts[block] / WORD % CELL_WORDS;
        region->cells[cell] = filled;
    }
}

/* Returns how many of them are to have cells. */
static size_t list_regions(struct block_table *table)
{
    size_t dense = 0;
    table->regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    for (struct region region = {0}; region.end < table->count;) {
        region.first = region.end;
        region.number = table->starts[region.first] >> REGION_SHIFT;
        uint64_t last = ((region.number + 1) << REGION_SHIFT) - 1;
        region.end = halve(table, region.first, table->count, last) + 1;
        table->shortcuts[region.number % BLOCK_TABLE_SHORTCUTS] = table->regions->len;
        g_array_append_val(table->regions, region);
        dense += region.end - region.first >= LEAST_FOR_CELLS;
    }
    return dense;
}

void block_table_index(struct block_table *table)
{
    if (!table->count)
        return;
    uint32_t last = table->count - 1;
    table->extent = (struct span){table->starts[0], table->starts[last] + table->sizes[last] + 1};
    size_t count = list_regions(table) * REGION_CELLS, used = 0;
    table->cells = LARGE_NEW(struct block_cell, count);
    for (guint i = 0; i < table->regions->len; i++) {
        struct region *region = region_at(table, i);
        if (region->end - region->first >= LEAST_FOR_CELLS)
            region->cells = table->cells + REGION_CELLS * used++;
    }
    parallel_for(table->regions->len, fill_cells, NULL, table);
}

static inline const struct region *region_before(const struct block_table *table, uint64_t address)
{
    uint64_t number = address >> REGION_SHIFT;
    const struct region *region =
        region_at(table, table->shortcuts[number % BLOCK_TABLE_SHORTCUTS]);
    if (G_LIKELY(region->number == number))
        return region;
    region = region_at(table, 0);
    for (guint count = table->regions->len; count > 1; count -= count / 2)
        region += region[count / 2].number <= number ? count / 2 : 0;
    return region;
}

/* NULL if there is none. */
static inline const struct block_cell *cell_for(const struct block_table *table, uint64_t address)
{
    const struct region *region = region_before(table, address);
    return region->cells && region->number == address >> REGION_SHIFT
               ? region->cells + cell_of(address)
               : NULL;
}

/* The address's own bit comes out on top. */
static uint64_t starts_up_to(const struct block_cell *cell, uint64_t address)
{
    return cell->starts << (CELL_WORDS - 1 - address / WORD % CELL_WORDS);
}

static inline uint32_t locate(const struct block_table *table, const struct block_cell *cell,
                              uint64_t address)
{
    if (cell)
        return cell->blocks_before + __builtin_popcountll(starts_up_to(cell, address)) - 1;
    const struct region *region = region_before(table, address);
    return address < table->starts[region->first]
               ? region->first - 1
               : halve(table, region->first, region->end, address);
}

uint32_t block_table_before(const struct block_table *table, uint64_t address)
{
    return table->count && address >= table->extent.start
               ? locate(table, cell_for(table, address), address)
               : NO_BLOCK;
}

static uint32_t if_inside(const struct block_table *table, uint32_t block, uint64_t address)
{
    uint64_t offset = address - table->starts[block], size = table->sizes[block];
    /* `new T[0]` returns the end of a block that holds only the count. */
    return offset < size || (offset == size && (size == 0 || size == sizeof(size_t))) ? block
                                                                                      : NO_BLOCK;
}

uint32_t block_table_find(const struct block_table *table, uint64_t address)
{
    return block_table_may_hold(table, address)
               ? if_inside(table, block_table_before(table, address), address)
               : NO_BLOCK;
}

void block_table_find_all(const struct block_table *table, const uint64_t *addresses, size_t count,
                          uint32_t *blocks)
{
    const struct block_cell *cells[BLOCK_TABLE_BATCH];
    size_t unsure[BLOCK_TABLE_BATCH], unsure_count = 0;
    for (size_t i = 0, asked = 0; i < count; i++) {
        for (; asked < MIN(count, i + AHEAD); asked++) {
            cells[asked] = cell_for(table, addresses[asked]);
            large_array_prefetch(cells[asked], sizeof *cells[asked]);
        }
        blocks[i] = locate(table, cells[i], addresses[i]);
        if (cells[i] && addresses[i] % WORD == 0 &&
            starts_up_to(cells[i], addresses[i]) >> (CELL_WORDS - 1))
            continue;
        __builtin_prefetch(table->starts + blocks[i]);
        __builtin_prefetch(table->sizes + blocks[i]);
        unsure[unsure_count++] = i;
    }
    for (size_t i = 0; i < unsure_count; i++)
        blocks[unsure[i]] = if_inside(table, blocks[unsure[i]], addresses[unsure[i]]);
}

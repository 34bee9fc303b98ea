/* A process's live blocks in the order of their addresses, and the way from an address to one. */
#ifndef SCAN_BLOCK_TABLE_H
#define SCAN_BLOCK_TABLE_H

#include "process/procfs/address_space.h"

#define NO_BLOCK UINT32_MAX

enum { BLOCK_TABLE_LIMIT = INT32_MAX, BLOCK_TABLE_BATCH = 256, BLOCK_TABLE_SHORTCUTS = 4096 };

struct block_table {
    uint32_t count;
    uint64_t *starts, *sizes;
    uint32_t *sites; /* The ledger's ids; zero for a block that is in no account. */

    /* From block_table_index(). */
    struct span extent;
    GArray *regions;
    struct block_cell *cells;
    uint32_t shortcuts[BLOCK_TABLE_SHORTCUTS]; /* To a region, by the low bits of its number. */
};

/* The caller fills in the blocks and their count. */
void block_table_init(struct block_table *table, size_t room);
void block_table_deinit(struct block_table *table);

static inline void block_table_move(const struct block_table *table, size_t from, size_t to)
{
    table->starts[to] = table->starts[from];
    table->sizes[to] = table->sizes[from];
    table->sites[to] = table->sites[from];
}

/* Makes the table ready for the searches below, which any thread may do. */
void block_table_index(struct block_table *table);

/* Frees what only the searches need, `starts` included. */
void block_table_drop_addresses(struct block_table *table);

/* The last block that starts at or below the address, or NO_BLOCK. */
uint32_t block_table_before(const struct block_table *table, uint64_t address);

static inline bool block_table_starts_in(const struct block_table *table, struct span span)
{
    uint32_t last = span.start < span.end ? block_table_before(table, span.end - 1) : NO_BLOCK;
    return last != NO_BLOCK && table->starts[last] >= span.start;
}

static inline bool block_table_may_hold(const struct block_table *table, uint64_t address)
{
    return address - table->extent.start < table->extent.end - table->extent.start;
}

/* The block that a pointer keeps alive, or NO_BLOCK. */
uint32_t block_table_find(const struct block_table *table, uint64_t address);

/* The same for at most BLOCK_TABLE_BATCH addresses that the table may hold, whose cache misses then
 * overlap. */
void block_table_find_all(const struct block_table *table, const uint64_t *addresses, size_t count,
                          uint32_t *blocks);

#endif

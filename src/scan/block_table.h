/* A process's live blocks in the order of their addresses, copied from its shadow. */
#ifndef SCAN_BLOCK_TABLE_H
#define SCAN_BLOCK_TABLE_H

#include "ledger/hold_layout.h"
#include "ledger/shadow_layout.h"
#include "process/address_space.h"

#define NO_BLOCK UINT32_MAX

enum {
    BLOCK_TABLE_LIMIT = INT32_MAX,
    BLOCK_PREFETCH_BATCH = 64,
    BLOCK_CELL_SHIFT = 9,
    BLOCK_CELLS = 1 << (SHADOW_LEAF_SHIFT - BLOCK_CELL_SHIFT),
};

/* The addresses of one leaf of the shadow. */
struct block_region {
    uint64_t number;
    uint32_t *blocks_before; /* For each cell and for the end, how many blocks start below it. */
};

struct block_table {
    uint32_t count;
    uint64_t *starts, *sizes;
    uint32_t *sites; /* The ledger's ids; zero for a block that is in no account. */
    size_t capacity;
    GArray *regions;
    struct span extent;
    struct block_region recent;
};

/* Sites above `site_count` count as none. Fails past BLOCK_TABLE_LIMIT. */
bool block_table_init(struct block_table *table, const struct address_space *space,
                      const struct held_process *process, uint32_t site_count);
void block_table_deinit(struct block_table *table);

/* The last block that starts at or below the address, or NO_BLOCK. */
uint32_t block_table_before(struct block_table *table, uint64_t address);

/* Brings into the cache what finding these addresses needs, so that the misses overlap. They lie
 * in its extent, and are at most BLOCK_PREFETCH_BATCH. */
void block_table_prefetch(const struct block_table *table, const uint64_t *addresses, size_t count);

/* The block that a pointer keeps alive, or NO_BLOCK. */
static inline uint32_t block_table_find(struct block_table *table, uint64_t address)
{
    if (address - table->extent.start >= table->extent.end - table->extent.start)
        return NO_BLOCK;
    uint32_t block = block_table_before(table, address);
    uint64_t offset = address - table->starts[block], size = table->sizes[block];
    /* `new T[0]` returns the end of a block that holds only the count. */
    return offset < size || (offset == size && (size == 0 || size == sizeof(size_t))) ? block
                                                                                      : NO_BLOCK;
}

#endif

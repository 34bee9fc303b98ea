/* Books the blocks of the program's own allocators, apart from the heap and the mappings that they
 * are cut from. Any thread may call in. */
#ifndef RECORDER_API_POOLS_H
#define RECORDER_API_POOLS_H

#include "recorder/accounting/ranges.h"
#include "recorder/support/map.h"

struct heapledger_pool;

/* A process's, under its lock. Each pool is a tree of its own, so one may lie in another's block.
 */
struct pools {
    struct ranges blocks;
    struct map roots;    /* By the pool's address. */
    struct map name_ids; /* By the name's hash. */
    _Atomic int64_t live_bytes;
};

void pools_allocated(const struct heapledger_pool *pool, const void *block, size_t size);
void pools_freed(const struct heapledger_pool *pool, const void *block);
void pools_all_freed(const struct heapledger_pool *pool);

void pools_deinit(struct pools *pools);

#endif

/* Books the blocks of the program's own allocators, apart from the heap and the mappings that they
 * are cut from. Any thread may call in. */
#ifndef RECORDER_API_POOLS_H
#define RECORDER_API_POOLS_H

#include <stddef.h>

struct heapledger_pool;

void pools_allocated(const struct heapledger_pool *pool, const void *block, size_t size);
void pools_freed(const struct heapledger_pool *pool, const void *block);
void pools_all_freed(const struct heapledger_pool *pool);

#endif

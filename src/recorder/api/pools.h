/* Books the blocks of the program's own allocators, apart from the heap and the mappings that they
 * are cut from. Any thread may call in. */
#ifndef RECORDER_API_POOLS_H
#define RECORDER_API_POOLS_H

#include "recorder/unwind/trail.h"

#include <stddef.h>

struct heapledger_pool;

/* For heapledger.h. */
void pools_allocated(const struct heapledger_pool *pool, const void *block, size_t size);
void pools_freed(const struct heapledger_pool *pool, const void *block);
void pools_all_freed(const struct heapledger_pool *pool);

#define POOLS_ANY_SERIAL UINT64_MAX

struct pool {
    const char *name;
    uint64_t key; /* Not zero. */
    /* If not zero, it is shared by pools whose blocks may be freed without naming their own. */
    uint64_t family;
    bool stands_in; /* For the one of its family that the caller has not named. */
};

/* Blocks are numbered as they are booked. This is the newest one's number. */
uint64_t pools_serial(void);

/* Frees the blocks that overlap it. Those after `serial` were booked by an inner function of the
 * same call, and are taken back. */
void pools_book(struct pool pool, const void *block, size_t size, uint64_t serial,
                struct position caller);

/* Frees the block that holds this address, unless it came after `serial`. */
void pools_release(struct pool pool, const void *block, uint64_t serial);
void pools_release_all(struct pool pool);

#endif

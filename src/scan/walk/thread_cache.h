/* Reads glibc's struct tcache_perthread_struct, which is a block of the heap like any other. */
#ifndef SCAN_WALK_THREAD_CACHE_H
#define SCAN_WALK_THREAD_CACHE_H

#include "scan/walk/walker.h"

enum {
    CACHE_SMALL_BINS = 64,
    CACHE_MOST_BINS = 76,
    CACHE_LEAST_SIZE = 584,
    CACHE_MOST_SIZE = 776,
};

struct thread_cache {
    size_t bins;
    uint64_t heads[CACHE_MOST_BINS]; /* The start of each list's first block. */
};

enum cache_likeness {
    CACHE_UNLIKE,
    CACHE_ZEROS, /* An empty one before 2.42, or any block from calloc(). */
    CACHE_EMPTY,
    CACHE_IN_USE,
};

/* Sizes are usable ones. */
static inline bool thread_cache_may_have_size(uint64_t size)
{
    return size - CACHE_LEAST_SIZE <= CACHE_MOST_SIZE - CACHE_LEAST_SIZE;
}

/* False if no version's has that size. */
bool thread_cache_parse(struct thread_cache *cache, const char *block, size_t size);

/* By whether its counts agree with its lists. */
enum cache_likeness thread_cache_judge(const char *block, size_t size);

/* The chunk sizes that a bin takes. */
struct span thread_cache_sizes(size_t bin);

#endif

/* The scan's arrays, which are large and read in no order. They are freed with g_free(). */
#ifndef SCAN_GRAPH_LARGE_ARRAY_H
#define SCAN_GRAPH_LARGE_ARRAY_H

#include "base/prefetcher.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_NEW(type, count) ((type *)large_array(g_new0(type, count), (count) * sizeof(type)))
#define LARGE_RENEW(type, array, count)                                                            \
    ((type *)large_array(g_renew(type, array, count), (count) * sizeof(type)))

/* Huge pages spare most page faults and TLB misses. The advice takes in the array's first and last
 * pages, since a mapping that it had split could not be resized in place. */
static inline void *large_array(void *array, size_t size)
{
    enum { WORTH_HUGE_PAGES = 4 << 20 };
    size_t before = (uintptr_t)array % (size_t)getpagesize();
    if (size >= WORTH_HUGE_PAGES)
        madvise((char *)array - before, before + size + 1, MADV_HUGEPAGE);
    return array;
}

/* Asks for a short stretch, which may lie across two cache lines. */
PREFETCHER large_array_prefetch(const void *first, size_t size)
{
    __builtin_prefetch(first);
    __builtin_prefetch((const void *)((uintptr_t)first + size - 1));
}

#endif

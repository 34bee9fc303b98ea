#include "supervisor/headroom.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    HUGE_PAGE = 2 << 20,
    WARM_PER_LEDGER_BYTE = 2,
    MOST_WARM = 28 << 20,
    LARGEST_MMAP_THRESHOLD = 32 << 20, /* That glibc accepts. */
    HEAP_PER_LEDGER_BYTE = 6,
    MOST_HEADROOM = 256 << 20,
};

static bool is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool headroom_init(void)
{
    /* What one thread has freed or warmed must serve the others. Besides, an arena takes 128 MiB of
     * addresses. */
    mallopt(M_ARENA_MAX, 1);
    if (is_limited())
        return true;
    mallopt(M_MMAP_THRESHOLD, LARGEST_MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_MMAP_THRESHOLD);
    return false;
}

static size_t space_taken(int ledger_fd)
{
    struct stat ledger;
    return fstat(ledger_fd, &ledger) == 0 ? ledger.st_blocks * S_BLKSIZE : 0;
}

/* The advice outlasts the block, and changes no byte of whatever comes to lie there. */
static void advise_free_heap(size_t size, bool populate)
{
    size -= size % HUGE_PAGE;
    char *block = g_try_malloc(size + HUGE_PAGE);
    if (!block)
        return;
    uintptr_t start = ((uintptr_t)block + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    g_free(block);
    madvise(GSIZE_TO_POINTER(start), size, MADV_HUGEPAGE);
    /* Piece by piece, because other threads' calls of mmap wait meanwhile. */
    for (size_t done = 0; populate && done < size; done += HUGE_PAGE)
        madvise(GSIZE_TO_POINTER(start + done), HUGE_PAGE, MADV_POPULATE_WRITE);
}

void headroom_warm(int ledger_fd)
{
    advise_free_heap(MIN(HUGE_PAGE + space_taken(ledger_fd) * WARM_PER_LEDGER_BYTE, MOST_WARM),
                     true);
}

void headroom_release(void)
{
    malloc_trim(0);
}

void headroom_reserve(int ledger_fd)
{
    size_t taken = space_taken(ledger_fd);
    if (is_limited() || taken < HUGE_PAGE)
        return;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    advise_free_heap(MIN(taken * HEAP_PER_LEDGER_BYTE, MOST_HEADROOM), false);
}

#include "supervisor/headroom.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { HUGE_PAGE = 2 << 20, HEAP_PER_LEDGER_BYTE = 6, MOST_HEADROOM = 256 << 20 };

static bool is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool headroom_init(void)
{
    /* A thread's own arena takes 128 MiB of addresses; failing that, each block takes a page. */
    if (is_limited())
        mallopt(M_ARENA_MAX, 1);
    return is_limited();
}

void headroom_reserve(int ledger_fd)
{
    struct stat ledger;
    if (is_limited() || fstat(ledger_fd, &ledger) != 0 || ledger.st_blocks * S_BLKSIZE < HUGE_PAGE)
        return;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    /* The advice outlasts the block, and only pages that get used cost anything. */
    size_t size = MIN(ledger.st_blocks * S_BLKSIZE * HEAP_PER_LEDGER_BYTE, MOST_HEADROOM);
    g_autofree char *block = g_try_malloc(size + HUGE_PAGE);
    if (block)
        madvise(block + (-(uintptr_t)block % HUGE_PAGE), size, MADV_HUGEPAGE);
}

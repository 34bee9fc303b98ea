#include "supervisor/storage/heap_reserve.h"

#include "base/file_tests.h"
#include "supervisor/storage/populate.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/resource.h>

enum {
    HUGE_PAGE = 2 << 20,
    WARM_PER_LEDGER_BYTE = 2,
    MOST_WARM = 28 << 20,
    LARGEST_MMAP_THRESHOLD = 32 << 20, /* That glibc accepts. */
    WARM_GROWTH = 64 << 20,
    USUAL_GROWTH = 128 << 10,
    HEAP_PER_LEDGER_BYTE = 6,
    MOST_HEADROOM = 256 << 20,
};

static _Atomic uintptr_t warm_end; /* Zero while the heap is not being kept warm. */

static bool has_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool is_limited(void)
{
    return has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA);
}

bool heap_reserve_init(void)
{
    /* What one thread has freed or warmed must serve the others. Besides, an arena takes 128 MiB of
     * addresses. */
    mallopt(M_ARENA_MAX, 1);
    if (is_limited())
        return true;
    mallopt(M_MMAP_THRESHOLD, LARGEST_MMAP_THRESHOLD);
    mallopt(M_TRIM_THRESHOLD, 2 * WARM_GROWTH);
    return false;
}

/* Returns where so many bytes of the heap are free, or zero. What is asked of the kernel for them
 * outlasts the block, and changes no byte of whatever comes to lie there. */
static uintptr_t find_free_heap(size_t size)
{
    g_autofree char *block = g_try_malloc(size + HUGE_PAGE);
    return ((uintptr_t)block + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

void heap_reserve_warm(int ledger_fd)
{
    size_t needed = file_space_taken(ledger_fd) * WARM_PER_LEDGER_BYTE;
    if (needed < HUGE_PAGE)
        return;
    /* Where the heap's end has once lain, the pages are small. */
    if (!warm_end)
        mallopt(M_TOP_PAD, WARM_GROWTH);
    size_t size = MIN(HUGE_PAGE + needed, MOST_WARM);
    uintptr_t start = find_free_heap(size), end = start + size / HUGE_PAGE * HUGE_PAGE;
    if (!start || end <= warm_end)
        return;
    start = MAX(start, warm_end);
    madvise(GSIZE_TO_POINTER(start), end - start + WARM_GROWTH, MADV_HUGEPAGE);
    /* Piece by piece, because other threads' calls of mmap wait meanwhile. */
    for (; start < end; start += HUGE_PAGE)
        populate(GSIZE_TO_POINTER(start), HUGE_PAGE);
    warm_end = end;
}

void heap_reserve_release(void)
{
    if (!warm_end)
        return;
    mallopt(M_TOP_PAD, USUAL_GROWTH);
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_PAGE);
    malloc_trim(0);
    warm_end = 0;
}

void heap_reserve_for_sealing(int ledger_fd)
{
    size_t taken = file_space_taken(ledger_fd);
    if (is_limited() || taken < HUGE_PAGE)
        return;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    size_t size = MIN(taken * HEAP_PER_LEDGER_BYTE, MOST_HEADROOM);
    /* Warming has given the advice for so much, and asking again would touch a fresh page. */
    uintptr_t start = warm_end && size <= MOST_WARM + WARM_GROWTH ? 0 : find_free_heap(size);
    if (start)
        madvise(GSIZE_TO_POINTER(start), size, MADV_HUGEPAGE);
}

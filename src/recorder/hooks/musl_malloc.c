#include "recorder/hooks/musl_malloc.h"

#include "recorder/accounting/shadow.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <string.h>

/* From here on musl maps each block by itself. */
enum { LEAST_MAPPED_BLOCK = 128 << 10 };

static __typeof__(malloc) *real_malloc;
static __typeof__(aligned_alloc) *real_aligned_alloc;

/* Writing to a page that is zero already could make it resident. */
static void zero_where_needed(char *start, const char *end)
{
    for (size_t size; start < end; start += size) {
        size = OS_SMALLEST_PAGE - (uintptr_t)start % OS_SMALLEST_PAGE;
        size = size < (size_t)(end - start) ? size : (size_t)(end - start);
        typedef uint64_t __attribute__((may_alias)) word;
        uint64_t any = size % sizeof any;
        for (size_t i = 0; i < size / sizeof any && !any; i++)
            any = ((const word *)start)[i];
        if (any)
            memset(start, 0, size);
    }
}

/* A large block is fresh, but some distributions build musl with another allocator. Dropping its
 * pages zeroes it in any case, and reads none of them. */
static NOINLINE void *zero_pages(char *block, size_t size)
{
    char *first = (char *)os_round_to_pages((uintptr_t)block);
    char *last = (char *)((uintptr_t)(block + size) & -os_page_size());
    if (size < LEAST_MAPPED_BLOCK || os_call(madvise, first, last - first, MADV_DONTNEED) != 0)
        first = last = block;
    zero_where_needed(block, first);
    zero_where_needed(last, block + size);
    return block;
}

static void *flat_calloc(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    void *block = real_malloc(bytes);
    if (!block)
        return NULL;
    return bytes < OS_SMALLEST_PAGE ? memset(block, 0, bytes) : zero_pages(block, bytes);
}

static int flat_posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *))
        return EINVAL;
    void *block = real_aligned_alloc(alignment, size);
    if (!block)
        return errno;
    *result = block;
    return 0;
}

static void *flat_valloc(size_t size)
{
    return real_aligned_alloc(os_page_size(), size);
}

/* The other allocator's free would be given the block. */
static void *refuse_alignment(size_t alignment, size_t size)
{
    (void)size;
    errno = alignment & (alignment - 1) ? EINVAL : ENOMEM;
    return NULL;
}

static bool is_musls(const char *name, const void *function)
{
    return function == dynamic_address(dynamic_find_in(name, next.libc));
}

/* Whether an unrecorded program would get musl's. */
#define IS_MUSLS(name)                                                                             \
    (is_musls(#name, next.name) &&                                                                 \
     dynamic_find(#name, libc_first_module()).module == dynamic_self())

void musl_malloc_adapt(void)
{
    /* Its smallest blocks lie 16 bytes apart. */
    shadow_enable_fine_planes();
    real_malloc = next.malloc;
    if (IS_MUSLS(malloc) && IS_MUSLS(calloc))
        next.calloc = flat_calloc;
    if (!IS_MUSLS(aligned_alloc))
        return;
    if (!IS_MUSLS(malloc))
        next.aligned_alloc = refuse_alignment;
    real_aligned_alloc = next.aligned_alloc;
    if (IS_MUSLS(posix_memalign))
        next.posix_memalign = flat_posix_memalign;
    if (IS_MUSLS(memalign) && IS_MUSLS(valloc))
        next.valloc = flat_valloc;
    if (IS_MUSLS(memalign))
        next.memalign = real_aligned_alloc;
}

#include "recorder/scan/clearing.h"

#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"

#include <string.h>
#include <sys/prctl.h>

enum {
    WORD = sizeof(uint64_t),
    LEAST_ASKED_ABOUT = 32 << 10,  /* Reading less is quicker than asking what is resident. */
    LARGEST_PAGE_CLASS = 32 << 10, /* The next size classes are two pages apart. */
    PAGES_PER_QUESTION = 128,
    TAG_SHIFT = 56,
    CHUNK_IS_MAPPED = 2, /* In the word before a block of glibc's. */
};

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(WORD), may_alias));

bool clearing_is_on, clearing_saw_page_rounding;

static struct next real;

/* By call, since an allocator may leave some of them to the next. */
#define CLEARED_CALLS(X)                                                                           \
    X(malloc)                                                                                      \
    X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)
#define MEMBER(name)                                                                               \
    usable_size_function *name; // NOLINT(bugprone-macro-parentheses): a declaration
static struct {
    CLEARED_CALLS(MEMBER)
} usable;

static usable_size_function *usable_in_glibc, *usable_in_musl;
static atomic_bool is_filtered;

static ALWAYS_INLINE void clear_within_page(uintptr_t start, uintptr_t end)
{
    for (; end - start >= 4 * sizeof(word_pair); start += 4 * sizeof(word_pair)) {
        const word_pair *pairs = (const word_pair *)start;
        word_pair any = pairs[0] | pairs[1] | pairs[2] | pairs[3];
        if (any[0] | any[1])
            break;
    }
    while (start != end && !*(const uint64_t *)start)
        start += WORD;
    if (start != end)
        memset((void *)start, 0, end - start);
}

static NOINLINE void clear_pages(uintptr_t start, uintptr_t end)
{
    for (uintptr_t edge; start < end; start = edge) {
        edge = (start | (OS_SMALLEST_PAGE - 1)) + 1;
        clear_within_page(start, edge < end ? edge : end);
    }
}

/* Reading a page that was never touched costs a fault. systemd's usual filter kills for mincore. */
static NOINLINE void clear_resident_pages(uintptr_t start, uintptr_t end)
{
    size_t page = os_page_size();
    if (!is_filtered && os_call(prctl, PR_GET_SECCOMP) != 0)
        is_filtered = true;
    while (!is_filtered && start < end) {
        uint8_t resident[PAGES_PER_QUESTION] = {0};
        uintptr_t first = start & -page;
        size_t size = end - first < sizeof resident * page ? end - first : sizeof resident * page;
        if (os_call(mincore, first, size, resident) != 0)
            break;
        for (size_t i = 0; i * page < size; i++) {
            uintptr_t edge = first + (i + 1) * page;
            if (resident[i] & 1)
                clear_pages(start, edge < end ? edge : end);
            start = edge;
        }
    }
    clear_pages(start, end);
}

static ALWAYS_INLINE void *clear(void *block, size_t kept, size_t size)
{
    uintptr_t start = ((uintptr_t)block + kept + WORD - 1) & -WORD;
    uintptr_t end = ((uintptr_t)block + size) & -WORD;
    if (kept >= size || start >= end)
        return block;
    if (LIKELY((start ^ (end - 1)) < OS_SMALLEST_PAGE))
        clear_within_page(start, end);
    else if (end - start < LEAST_ASKED_ABOUT)
        clear_pages(start, end);
    else
        clear_resident_pages(start, end);
    return block;
}

/* A tagged pointer may not read its chunk's header. */
static NOINLINE bool is_fresh_mapping(const void *block, usable_size_function *usable_size)
{
    return usable_size && usable_size == usable_in_glibc && !((uintptr_t)block >> TAG_SHIFT) &&
           *(const size_t *)((uintptr_t)block - WORD) & CHUNK_IS_MAPPED;
}

/* Zero if it is unknown. */
static ALWAYS_INLINE size_t ask_size(void *block, usable_size_function *usable_size)
{
    if (!usable_size || tls.asks_size)
        return 0;
    tls.asks_size = true;
    size_t size = usable_size(block);
    tls.asks_size = false;
    return size;
}

size_t clearing_kept(void *block, usable_size_function *usable_size)
{
    size_t size = block ? ask_size(block, usable_size) : 0;
    bool may_be_empty = usable_size && usable_size == usable_in_musl && !tls.asks_size;
    return block && !size && !may_be_empty ? SIZE_MAX : size;
}

static ALWAYS_INLINE void *cleared(void *block, size_t kept, size_t size,
                                   usable_size_function *usable_size)
{
    if (!block)
        return block;
    if (UNLIKELY(size >= LEAST_ASKED_ABOUT) && is_fresh_mapping(block, usable_size))
        return block;
    size_t usable_bytes = ask_size(block, usable_size);
    if (UNLIKELY(usable_bytes > LARGEST_PAGE_CLASS) &&
        usable_bytes % (2UL * OS_SMALLEST_PAGE) == OS_SMALLEST_PAGE &&
        usable_bytes < 2UL * LARGEST_PAGE_CLASS)
        clearing_saw_page_rounding = true;
    /* Six bytes of a stale pointer are a whole one again once realloc has made room after them. */
    if (UNLIKELY(!usable_bytes) && kept <= (size & -WORD))
        for (char *byte = (char *)block + (size & -WORD); byte < (char *)block + size; byte++)
            if (*byte)
                *byte = 0;
    return clear(block, kept, usable_bytes > size ? usable_bytes : size);
}

void clearing_clear(void *block, size_t kept, size_t size, usable_size_function *usable_size)
{
    cleared(block, kept, size, usable_size);
}

static HOT void *clearing_malloc(size_t size)
{
    return cleared(real.malloc(size), 0, size, usable.malloc);
}

/* A later realloc can bring out what lies beyond the size that was asked for. */
static void *clearing_calloc(size_t count, size_t size)
{
    return cleared(real.calloc(count, size), count * size, count * size, usable.calloc);
}

static void *clearing_realloc(void *old, size_t size)
{
    size_t kept = clearing_kept(old, usable.realloc);
    return cleared(real.realloc(old, size), kept, size, usable.realloc);
}

static int clearing_posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = real.posix_memalign(block, alignment, size);
    cleared(error ? NULL : *block, 0, size, usable.posix_memalign);
    return error;
}

#define CLEARING(name, parameters, arguments)                                                      \
    static void *clearing_##name parameters                                                        \
    {                                                                                              \
        return cleared(real.name arguments, 0, size, usable.name);                                 \
    }

CLEARING(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
CLEARING(memalign, (size_t alignment, size_t size), (alignment, size))
CLEARING(valloc, (size_t size), (size))
CLEARING(pvalloc, (size_t size), (size))

/* Another's may fail on the blocks that it hands out while starting, as a sanitizer's does. */
usable_size_function *clearing_usable_size_in(const struct link_map *module)
{
    static const struct {
        const char *mark, *name;
    } known[] = {{"gnu_get_libc_version", "malloc_usable_size"},
                 {"_dl_debug_addr", "malloc_usable_size"},
                 {"mallocx", "malloc_usable_size"},
                 {"je_mallocx", "je_malloc_usable_size"},
                 {"tc_malloc", "tc_malloc_size"},
                 {"mi_malloc", "mi_usable_size"}};
    for (size_t i = 0; module && i < COUNT_OF(known); i++)
        if (dynamic_find_in(known[i].mark, module).symbol)
            return dynamic_address(dynamic_find_in(known[i].name, module));
    return NULL;
}

static usable_size_function *usable_size_beside(const void *function)
{
    struct loaded_module module;
    return clearing_usable_size_in(loaded_find((uintptr_t)function, &module) ? module.link_map
                                                                             : NULL);
}

#define INSERT(name)                                                                               \
    usable.name = usable_size_beside(real.name);                                                   \
    next.name = clearing_##name;

void clearing_start(void)
{
    if (clearing_is_on)
        return;
    real = next;
    *(libc_is_musl() ? &usable_in_musl : &usable_in_glibc) = clearing_usable_size_in(next.libc);
    clearing_is_on = true;
    CLEARED_CALLS(INSERT)
}

void clearing_wipe_stack(void)
{
    char dead[8 << 10];
    explicit_bzero(dead, sizeof dead);
}

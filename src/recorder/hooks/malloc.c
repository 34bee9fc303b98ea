/* The malloc family. A hook never changes a block's size or address. */
#include "recorder/blocks.h"
#include "recorder/hooks/next.h"
#include "recorder/sampling.h"

#define ALLOCATE(block, size, call)                                                                \
    (blocks_begin_allocation(), blocks_allocated(block, size, LEDGER_CALL_##call, CALLER))

/* The busiest calls are split in two, so that one which sampling passes by needs no frame. */
static NOINLINE void *book_malloc(size_t size)
{
    return ALLOCATE(NEXT(malloc)(size), size, MALLOC);
}

EXPORT void *malloc(size_t size)
{
    return sampling_passes(size) ? next.malloc(size) : book_malloc(size);
}

static NOINLINE void book_free(void *block)
{
    blocks_freeing(block);
    NEXT(free)(block);
}

EXPORT void free(void *block)
{
    if (shadow_surely_lacks(block))
        next.free(block);
    else
        book_free(block);
}

static NOINLINE void *book_calloc(size_t count, size_t size)
{
    return ALLOCATE(NEXT(calloc)(count, size), count * size, CALLOC);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return sampling_passes(count * size) ? next.calloc(count, size) : book_calloc(count, size);
}

static NOINLINE void *realloc_hushed(void *old, size_t size)
{
    struct hush before = blocks_hush();
    void *block = next.realloc(old, size);
    blocks_unhush(before);
    return block;
}

static NOINLINE void *move_block(void *old, size_t size)
{
    struct detached_block detached = blocks_detach(old);
    void *block = next.allocator ? realloc_hushed(old, size) : NEXT(realloc)(old, size);
    if (block || size == 0)
        blocks_detached_was_freed(&detached);
    else
        blocks_detached_was_kept(&detached);
    return block;
}

static ALWAYS_INLINE void *resize(void *old, size_t size)
{
    if (old)
        return move_block(old, size);
    blocks_begin_allocation();
    return NEXT(realloc)(NULL, size);
}

static NOINLINE void *book_realloc(void *old, size_t size)
{
    return blocks_allocated(resize(old, size), size, LEDGER_CALL_REALLOC, CALLER);
}

EXPORT void *realloc(void *old, size_t size)
{
    bool passes = shadow_surely_lacks(old) && sampling_passes(size);
    return passes ? next.realloc(old, size) : book_realloc(old, size);
}

EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
    /* glibc's calls realloc, which must stay the program's if it has its own. */
    __typeof__(reallocarray) *forward = NEXT(reallocarray);
    size_t bytes;
    if (next.own_malloc || __builtin_mul_overflow(count, size, &bytes))
        return forward(old, count, size);
    return blocks_allocated(resize(old, bytes), bytes, LEDGER_CALL_REALLOCARRAY, CALLER);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    blocks_begin_allocation();
    int error = NEXT(posix_memalign)(block, alignment, size);
    if (!error)
        blocks_allocated(*block, size, LEDGER_CALL_POSIX_MEMALIGN, CALLER);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATE(NEXT(aligned_alloc)(alignment, size), size, ALIGNED_ALLOC);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return ALLOCATE(NEXT(memalign)(alignment, size), size, MEMALIGN);
}

EXPORT void *valloc(size_t size)
{
    return ALLOCATE(NEXT(valloc)(size), size, VALLOC);
}

EXPORT void *pvalloc(size_t size)
{
    return ALLOCATE(NEXT(pvalloc)(size), size, PVALLOC);
}

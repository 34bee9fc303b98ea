/* The malloc family. A hook never changes a block's size or address. */
#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/hooks/next.h"
#include "recorder/support/deferral.h"

#define ALLOCATE(block, size, call)                                                                \
    (blocks_begin_allocation(), blocks_allocated(block, size, LEDGER_CALL_##call, CALLER))

/* The busiest calls are split up, so that one which sampling passes by needs no frame, and so that
 * events stay off the usual path. The parts are reached by tail calls, and see the same caller. */
static NOINLINE void *trace_malloc(size_t size)
{
    struct event event = EVENT(LEDGER_CALL_MALLOC, .size = size);
    events_begin(&event);
    return events_end_with(&event, ALLOCATE(next.malloc(size), size, MALLOC));
}

static NOINLINE void *malloc_generally(size_t size)
{
    if (events_needed())
        return trace_malloc(size);
    return ALLOCATE(next.malloc(size), size, MALLOC);
}

static NOINLINE HOT void *book_malloc(size_t size)
{
    blocks_begin_allocation();
    return fast_path_allocated(next.malloc(size), size, LEDGER_CALL_MALLOC);
}

EXPORT HOT void *malloc(size_t size)
{
    if (modes_are_plain())
        return book_malloc(size);
    return modes_are_sampled() && sampling_counts_down(size) ? next.malloc(size)
                                                             : malloc_generally(size);
}

static ALWAYS_INLINE void release(void *block)
{
    uint32_t suspect = bad_free_begin(block, HOOK_OF_FREE);
    blocks_freeing(block, CALLER_PC);
    if (LIKELY(!suspect))
        return next.free(block);
    next.free(block);
    bad_free_end(suspect);
}

static NOINLINE void trace_free(void *block)
{
    struct event event = EVENT(LEDGER_EVENT_FREE, .old = block);
    events_begin(&event);
    release(block);
    events_end(&event);
}

static NOINLINE void free_generally(void *block)
{
    if (events_needed())
        trace_free(block);
    else if (!block || shadow_surely_lacks(block))
        next.free(block);
    else
        release(block);
}

static NOINLINE void publish_and_free(void *block, struct thread *thread)
{
    next.free(blocks_publish_and_leave(block, thread));
}

EXPORT HOT void free(void *block)
{
    if (UNLIKELY(!modes_are_plain()))
        return modes_are_sampled() && shadow_filter_lacks(block) ? next.free(block)
                                                                 : free_generally(block);
    struct thread *thread;
    enum fast_outcome outcome =
        fast_path_free_unsampled(block, HOOK_OF_FREE, shadow_mark(block, CALLER_PC), &thread);
    if (LIKELY(outcome == FAST_DONE) || !block)
        next.free(block);
    else if (outcome == FAST_UNPUBLISHED)
        publish_and_free(block, thread);
    else
        free_generally(block);
}

static NOINLINE void *book_calloc(size_t count, size_t size)
{
    blocks_begin_allocation();
    return fast_path_allocated(next.calloc(count, size), count * size, LEDGER_CALL_CALLOC);
}

static size_t saturated_product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

static NOINLINE void *trace_calloc(size_t count, size_t size)
{
    struct event event = EVENT(LEDGER_CALL_CALLOC, .size = saturated_product(count, size),
                               .arguments = {(long)count, (long)size});
    events_begin(&event);
    return events_end_with(&event, ALLOCATE(next.calloc(count, size), event.size, CALLOC));
}

EXPORT void *calloc(size_t count, size_t size)
{
    if (events_needed())
        return trace_calloc(count, size);
    return sampling_passes(count * size) ? next.calloc(count, size) : book_calloc(count, size);
}

static NOINLINE void *realloc_muted(void *old, size_t size)
{
    struct mute before = blocks_mute();
    void *block = next.realloc(old, size);
    blocks_unmute(before);
    return block;
}

static ALWAYS_INLINE void *call_realloc(void *old, size_t size)
{
    if (UNLIKELY(next.allocator))
        return realloc_muted(old, size);
    bad_free_hand_on(old, HOOK_RESIZES);
    void *block = next.realloc(old, size);
    bad_free_take_back();
    return block;
}

static NOINLINE void *move_generally(void *old, size_t size, uintptr_t pc)
{
    uint32_t suspect = bad_free_begin(old, HOOK_RESIZES);
    struct detached_block detached = blocks_detach(old, pc);
    void *block = call_realloc(old, size);
    bad_free_take_back();
    if (suspect)
        bad_free_end(suspect);
    (block || size == 0 ? blocks_detached_was_freed : blocks_detached_was_kept)(&detached);
    return block;
}

static NOINLINE void *move_block(void *old, size_t size, uintptr_t pc)
{
    struct shadow_plain found = fast_path_detach(old, shadow_mark(old, pc));
    if (UNLIKELY(!found.slot))
        return move_generally(old, size, pc);
    fast_path_prefetch(old, found.slot);
    bool temporary = old == tls.last_block;
    blocks_begin_allocation();
    void *block = call_realloc(old, size);
    return fast_path_resized(old, found, temporary, block || size == 0, block);
}

static ALWAYS_INLINE void *resize(void *old, size_t size)
{
    if (old)
        return move_block(old, size, CALLER_PC);
    blocks_begin_allocation();
    return next.realloc(NULL, size);
}

static NOINLINE void *book_realloc_of_nothing(size_t size)
{
    blocks_begin_allocation();
    return fast_path_allocated(next.realloc(NULL, size), size, LEDGER_CALL_REALLOC);
}

static NOINLINE void *book_realloc(void *old, size_t size)
{
    deferral_begin(old);
    void *block = move_block(old, size, CALLER_PC);
    return deferral_end(fast_path_allocated(block, size, LEDGER_CALL_REALLOC));
}

static ALWAYS_INLINE void *trace_resize(void *old, size_t size, enum ledger_call call)
{
    struct event event = EVENT(call, .old = old, .size = size);
    events_begin(&event);
    deferral_begin(old);
    return events_end_with(&event,
                           deferral_end(blocks_allocated(resize(old, size), size, call, CALLER)));
}

static NOINLINE void *trace_realloc(void *old, size_t size)
{
    return trace_resize(old, size, LEDGER_CALL_REALLOC);
}

EXPORT void *realloc(void *old, size_t size)
{
    if (events_needed())
        return trace_realloc(old, size);
    if (!old)
        return sampling_passes(size) ? next.realloc(NULL, size) : book_realloc_of_nothing(size);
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
    if (events_needed())
        return trace_resize(old, bytes, LEDGER_CALL_REALLOCARRAY);
    deferral_begin(old);
    return deferral_end(
        blocks_allocated(resize(old, bytes), bytes, LEDGER_CALL_REALLOCARRAY, CALLER));
}

static ALWAYS_INLINE int book_posix_memalign(void **block, size_t alignment, size_t size)
{
    blocks_begin_allocation();
    int error = next.posix_memalign(block, alignment, size);
    if (!error)
        blocks_allocated(*block, size, LEDGER_CALL_POSIX_MEMALIGN, CALLER);
    return error;
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!events_needed())
        return book_posix_memalign(block, alignment, size);
    struct event event = EVENT(LEDGER_CALL_POSIX_MEMALIGN, .size = size, .alignment = alignment);
    events_begin(&event);
    int error = book_posix_memalign(block, alignment, size);
    events_end_with(&event, error ? NULL : *block);
    return error;
}

#define ALIGNING_HOOK(name, call, parameters, arguments, aligned_to)                               \
    EXPORT void *name parameters                                                                   \
    {                                                                                              \
        if (!events_needed())                                                                      \
            return ALLOCATE(next.name arguments, size, call);                                      \
        struct event event = EVENT(LEDGER_CALL_##call, .size = size, .alignment = (aligned_to));   \
        events_begin(&event);                                                                      \
        return events_end_with(&event, ALLOCATE(next.name arguments, size, call));                 \
    }
ALIGNING_HOOK(aligned_alloc, ALIGNED_ALLOC, (size_t to, size_t size), (to, size), to)
ALIGNING_HOOK(memalign, MEMALIGN, (size_t to, size_t size), (to, size), to)
ALIGNING_HOOK(valloc, VALLOC, (size_t size), (size), 0)
ALIGNING_HOOK(pvalloc, PVALLOC, (size_t size), (size), 0)

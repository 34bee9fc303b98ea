/* The malloc family. A hook never changes a block's size or address. */
#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/hooks/next.h"
#include "recorder/support/deferral.h"

#define ALLOCATE(block, size, call)                                                                \
    (blocks_begin_allocation(), blocks_allocated(block, size, LEDGER_CALL_##call, CALLER))

#define EVENT(call, ...) ((struct event){call, {CALLER}, __VA_ARGS__})

/* The busiest calls are split up, so that one which sampling passes by needs no frame, and so that
 * events stay off the usual path. The parts are reached by tail calls, and see the same caller. */
static NOINLINE HOT void *book_malloc(size_t size)
{
    blocks_begin_allocation();
    struct memo_guess guess = fast_path_guess(size, LEDGER_CALL_MALLOC);
    return fast_path_allocated(next.malloc(size), size, LEDGER_CALL_MALLOC, guess);
}

static NOINLINE void *trace_malloc(size_t size)
{
    struct event event = EVENT(LEDGER_CALL_MALLOC, .size = size);
    events_begin(&event);
    return events_end_with(&event, ALLOCATE(next.malloc(size), size, MALLOC));
}

EXPORT HOT void *malloc(size_t size)
{
    if (events_needed())
        return trace_malloc(size);
    return sampling_passes(size) ? next.malloc(size) : book_malloc(size);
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

static NOINLINE void free_generally(void *block)
{
    release(block);
}

static NOINLINE void publish_and_free(void *block, struct thread *thread)
{
    next.free(blocks_publish_and_leave(block, thread));
}

static ALWAYS_INLINE void book_free(void *block)
{
    struct thread *thread;
    enum fast_free outcome = fast_path_free(block, HOOK_OF_FREE, CALLER_PC, &thread);
    if (LIKELY(outcome == FAST_FREE_DONE))
        next.free(block);
    else if (outcome == FAST_FREE_UNPUBLISHED)
        publish_and_free(block, thread);
    else
        free_generally(block);
}

static NOINLINE void trace_free(void *block)
{
    struct event event = EVENT(LEDGER_EVENT_FREE, .old = block);
    events_begin(&event);
    release(block);
    events_end(&event);
}

EXPORT HOT void free(void *block)
{
    if (events_needed())
        trace_free(block);
    else if (!block || shadow_surely_lacks(block))
        next.free(block);
    else
        book_free(block);
}

static NOINLINE void *book_calloc(size_t count, size_t size)
{
    blocks_begin_allocation();
    struct memo_guess guess = fast_path_guess(count * size, LEDGER_CALL_CALLOC);
    return fast_path_allocated(next.calloc(count, size), count * size, LEDGER_CALL_CALLOC, guess);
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

static NOINLINE void *settle_move(struct detached_block detached, void *block, size_t size)
{
    if (block || size == 0)
        blocks_detached_was_freed(&detached);
    else
        blocks_detached_was_kept(&detached);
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
    return settle_move(detached, block, size);
}

static NOINLINE void *move_block(void *old, size_t size, uintptr_t pc)
{
    uint64_t entry, *slot = fast_path_entry(old, &entry);
    if (UNLIKELY(!slot))
        return move_generally(old, size, pc);
    bool temporary = old == tls.last_block;
    *slot = shadow_mark(old, pc);
    blocks_begin_allocation();
    void *block = call_realloc(old, size);

    struct thread *thread;
    struct ledger_account *account = LIKELY(block) ? fast_path_enter_account(entry, &thread) : NULL;
    if (UNLIKELY(!account))
        return settle_move((struct detached_block){old, shadow_unpack(entry), temporary}, block,
                           size);
    return fast_path_free_and_leave(thread, account, entry, temporary)
               ? block
               : blocks_publish_and_leave(block, thread);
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
    struct memo_guess guess = fast_path_guess(size, LEDGER_CALL_REALLOC);
    return fast_path_allocated(next.realloc(NULL, size), size, LEDGER_CALL_REALLOC, guess);
}

static NOINLINE void *book_realloc(void *old, size_t size)
{
    struct memo_guess guess = fast_path_guess(size, LEDGER_CALL_REALLOC);
    deferral_begin(old);
    void *block = move_block(old, size, CALLER_PC);
    return deferral_end(fast_path_allocated(block, size, LEDGER_CALL_REALLOC, guess));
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

#include "recorder/hooks/python_objects.h"

#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/scan/clearing.h"
#include "recorder/support/deferral.h"

#define EVENT(call, ...) ((struct event){call, {CALLER}, __VA_ARGS__})

/* What the allocator takes from malloc and mmap is its own, so that each block counts once. */
#define MUTED(call)                                                                                \
    ({                                                                                             \
        struct mute before = blocks_mute();                                                        \
        void *result = (call);                                                                     \
        blocks_unmute(before);                                                                     \
        result;                                                                                    \
    })

static ALWAYS_INLINE void *book(void *block, size_t size, unsigned call)
{
    blocks_begin_allocation();
    struct thread *thread = thread_try_enter();
    if (LIKELY(thread)) {
        struct position at = {CALLER};
        struct memo_guess guess = memo_guess(&thread->memo, at, call, size);
        uint64_t *slot = blocks_plain_slot(block, size);
        if (LIKELY(slot && arch_is_zero_before_write(slot) && !image_is_paused(thread->image) &&
                   memo_confirm(&thread->memo, guess, at, call))) {
            struct attribution native = {NULL, guess.record->site};
            native = attribution_checked(thread, call, native);
            return blocks_book_and_leave(thread, slot, block, size,
                                         attribution_with_python(thread, native.site, call));
        }
        thread_leave_own(thread);
    }
    return blocks_allocated(block, size, call, CALLER);
}

static NOINLINE void *trace_malloc(const struct python_allocator *next, size_t size)
{
    struct event event = EVENT(LEDGER_CALL_MALLOC, .size = size);
    events_begin(&event);
    void *block = MUTED(next->malloc(next->context, size));
    if (clearing_is_on)
        clearing_clear(block, 0, size, NULL);
    return events_end_with(&event, book(block, size, PYTHON_CALL | LEDGER_CALL_MALLOC));
}

HOT void *python_malloc(const struct python_allocator *next, size_t size)
{
    if (events_needed() || UNLIKELY(clearing_is_on))
        return trace_malloc(next, size);
    void *block = MUTED(next->malloc(next->context, size));
    return sampling_passes(size) ? block : book(block, size, PYTHON_CALL | LEDGER_CALL_MALLOC);
}

void *python_calloc(const struct python_allocator *next, size_t count, size_t size)
{
    /* Python has checked the product. */
    struct event event =
        EVENT(LEDGER_CALL_CALLOC, .size = count * size, .arguments = {(long)count, (long)size});
    bool traced = events_needed();
    if (traced)
        events_begin(&event);
    void *block = MUTED(next->calloc(next->context, count, size));
    if (!sampling_passes(event.size))
        block = book(block, event.size, PYTHON_CALL | LEDGER_CALL_CALLOC);
    return traced ? events_end_with(&event, block) : block;
}

void *python_realloc(const struct python_allocator *next, void *old, size_t size)
{
    struct event event = EVENT(LEDGER_CALL_REALLOC, .old = old, .size = size);
    bool traced = events_needed();
    if (traced)
        events_begin(&event);
    deferral_begin();
    struct detached_block detached = blocks_detach(old);
    void *block = MUTED(next->realloc(next->context, old, size));
    if (!block)
        blocks_detached_was_kept(&detached);
    else if (detached.description.flags)
        blocks_detached_was_freed(&detached);
    if (clearing_is_on && (!old || detached.description.flags))
        clearing_clear(block, detached.description.size, size, NULL);
    if (!sampling_passes(size))
        block = book(block, size, PYTHON_CALL | LEDGER_CALL_REALLOC);
    deferral_end(block);
    return traced ? events_end_with(&event, block) : block;
}

static NOINLINE void free_generally(const struct python_allocator *next, void *block)
{
    struct event event = EVENT(LEDGER_EVENT_FREE, .old = block);
    bool traced = events_needed();
    if (traced)
        events_begin(&event);
    blocks_freeing(block);
    MUTED((next->free(next->context, block), NULL));
    if (traced)
        events_end(&event);
}

/* A code object starts its block. The alignment keeps the read within a small block's page. */
static ALWAYS_INLINE void note_if_code(uintptr_t block)
{
    if (UNLIKELY(block % 16 == 0 &&
                 python_word(block, PYTHON_OBJECT_TYPE) == interpreter.code_type)) {
        ++*interpreter_incarnation(block);
        interpreter.deaths++;
    }
}

HOT void python_free(const struct python_allocator *next, void *block)
{
    if (UNLIKELY(!block))
        return next->free(next->context, block);
    note_if_code((uintptr_t)block);
    if (events_needed())
        return free_generally(next, block);
    if (shadow_surely_lacks(block))
        return next->free(next->context, block);
    uint64_t *slot = LIKELY(!shadow.sparse) ? shadow_find(block, 0) : NULL;
    uint64_t entry = LIKELY(slot) ? *slot : 0;
    struct thread *thread;
    struct ledger_account *account = LIKELY(slot) ? fast_path_enter_account(entry, &thread) : NULL;
    if (UNLIKELY(!account))
        return free_generally(next, block);
    *slot = 0;
    if (!fast_path_free_and_leave(thread, account, entry, block == tls.last_block))
        blocks_publish_and_leave(block, thread);
    next->free(next->context, block);
}

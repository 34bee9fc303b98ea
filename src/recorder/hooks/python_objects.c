#include "recorder/hooks/python_objects.h"

#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/scan/clearing.h"
#include "recorder/support/deferral.h"

/* What the allocator takes from malloc and mmap is its own, so that each block counts once. */
#define MUTED(call)                                                                                \
    ({                                                                                             \
        struct mute before = blocks_mute();                                                        \
        void *result = (call);                                                                     \
        blocks_unmute(before);                                                                     \
        result;                                                                                    \
    })

#define MALLOC (PYTHON_CALL | LEDGER_CALL_MALLOC)
#define CALLOC (PYTHON_CALL | LEDGER_CALL_CALLOC)
#define REALLOC (PYTHON_CALL | LEDGER_CALL_REALLOC)

static ALWAYS_INLINE void *book(void *block, size_t size, unsigned call)
{
    blocks_begin_allocation();
    return fast_path_allocated(block, size, call);
}

static ALWAYS_INLINE void *book_generally(void *block, size_t size, unsigned call)
{
    blocks_begin_allocation();
    return sampling_passes(size) ? block : blocks_allocated(block, size, call, CALLER);
}

static ALWAYS_INLINE bool is_usual(void)
{
    return LIKELY(!events_needed() && !clearing_is_on);
}

static NOINLINE void *malloc_generally(const struct python_allocator *next, size_t size)
{
    struct event event = EVENT(LEDGER_CALL_MALLOC, .size = size);
    bool traced = events_needed();
    if (traced)
        events_begin(&event);
    void *block = MUTED(next->malloc(next->context, size));
    if (clearing_is_on)
        clearing_clear(block, 0, size, NULL);
    block = book(block, size, MALLOC);
    return traced ? events_end_with(&event, block) : block;
}

static NOINLINE HOT void *book_malloc(const struct python_allocator *next, size_t size)
{
    return book(MUTED(next->malloc(next->context, size)), size, MALLOC);
}

HOT void *python_malloc(const struct python_allocator *next, size_t size)
{
    if (!is_usual())
        return malloc_generally(next, size);
    return sampling_passes(size) ? MUTED(next->malloc(next->context, size))
                                 : book_malloc(next, size);
}

static NOINLINE void *trace_calloc(const struct python_allocator *next, size_t count, size_t size)
{
    struct event event =
        EVENT(LEDGER_CALL_CALLOC, .size = count * size, .arguments = {(long)count, (long)size});
    events_begin(&event);
    void *block = MUTED(next->calloc(next->context, count, size));
    return events_end_with(&event, book_generally(block, event.size, CALLOC));
}

static NOINLINE HOT void *book_calloc(const struct python_allocator *next, size_t count,
                                      size_t size)
{
    return book(MUTED(next->calloc(next->context, count, size)), count * size, CALLOC);
}

/* Python has checked the product. */
HOT void *python_calloc(const struct python_allocator *next, size_t count, size_t size)
{
    if (events_needed())
        return trace_calloc(next, count, size);
    return sampling_passes(count * size) ? MUTED(next->calloc(next->context, count, size))
                                         : book_calloc(next, count, size);
}

static NOINLINE void *realloc_generally(const struct python_allocator *next, void *old, size_t size)
{
    struct event event = EVENT(LEDGER_CALL_REALLOC, .old = old, .size = size);
    bool traced = events_needed();
    if (traced)
        events_begin(&event);
    deferral_begin(old);
    struct detached_block detached = blocks_detach(old, CALLER_PC);
    void *block = MUTED(next->realloc(next->context, old, size));
    if (!block)
        blocks_detached_was_kept(&detached);
    else if (detached.description.flags)
        blocks_detached_was_freed(&detached);
    if (clearing_is_on && (!old || detached.description.flags))
        clearing_clear(block, detached.description.size, size, NULL);
    blocks_begin_allocation();
    block = deferral_end(blocks_allocated(block, size, REALLOC, CALLER));
    return traced ? events_end_with(&event, block) : block;
}

static NOINLINE HOT void *book_realloc(const struct python_allocator *next, void *old, size_t size)
{
    deferral_begin(old);
    struct shadow_plain found = old ? fast_path_detach(old, 0) : (struct shadow_plain){0};
    if (UNLIKELY(old && !found.slot)) {
        deferral_end(NULL);
        return realloc_generally(next, old, size);
    }
    bool temporary = old == tls.last_block;
    void *block = MUTED(next->realloc(next->context, old, size));
    if (old)
        block = fast_path_resized(old, found, temporary, block, block);
    return deferral_end(book(block, size, REALLOC));
}

HOT void *python_realloc(const struct python_allocator *next, void *old, size_t size)
{
    if (!is_usual())
        return realloc_generally(next, old, size);
    if ((!old || shadow_surely_lacks(old)) && sampling_passes(size))
        return MUTED(next->realloc(next->context, old, size));
    return book_realloc(next, old, size);
}

static NOINLINE void free_generally(const struct python_allocator *next, void *block)
{
    struct event event = EVENT(LEDGER_EVENT_FREE, .old = block);
    bool traced = events_needed();
    if (traced)
        events_begin(&event);
    blocks_freeing(block, CALLER_PC);
    MUTED((next->free(next->context, block), NULL));
    if (traced)
        events_end(&event);
}

/* A code object starts its block. The alignment keeps the read within a small block's page. */
static ALWAYS_INLINE void note_if_code(uintptr_t block)
{
    if (LIKELY(block % 16 == 0) &&
        UNLIKELY(python_word(block, PYTHON_OBJECT_TYPE) == interpreter.code_type)) {
        ++*interpreter_incarnation(block);
        interpreter.deaths++;
    }
}

static NOINLINE void publish_and_free(const struct python_allocator *next, void *block,
                                      struct thread *thread)
{
    next->free(next->context, blocks_publish_and_leave(block, thread));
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
    struct thread *thread;
    enum fast_outcome outcome = fast_path_free(block, HOOK_OF_PYTHON, 0, &thread);
    if (LIKELY(outcome == FAST_DONE))
        next->free(next->context, block);
    else if (outcome == FAST_UNPUBLISHED)
        publish_and_free(next, block, thread);
    else
        free_generally(next, block);
}

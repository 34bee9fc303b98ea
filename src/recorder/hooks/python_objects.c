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

#define MALLOC (PYTHON_CALL | LEDGER_CALL_MALLOC)
#define CALLOC (PYTHON_CALL | LEDGER_CALL_CALLOC)
#define REALLOC (PYTHON_CALL | LEDGER_CALL_REALLOC)

/* As fast_path_allocated(). */
static ALWAYS_INLINE void *book(void *block, size_t size, unsigned call, struct memo_guess guess)
{
    blocks_begin_allocation();
    struct thread *thread = LIKELY(guess.record) ? thread_try_enter() : NULL;
    if (LIKELY(thread)) {
        uint64_t *slot = blocks_plain_slot(thread, block, size);
        if (LIKELY(slot && memo_confirm(&thread->memo, guess, (struct position){CALLER}, call) &&
                   !image_is_paused(thread->image) && shadow_is_vacant(slot))) {
            struct attribution native = {NULL, guess.record->site};
            native = attribution_checked(thread, call, native);
            return blocks_book_and_leave(thread, slot, block, size,
                                         attribution_with_python(thread, native.site, call));
        }
        thread_leave_own(thread);
    }
    return blocks_allocated(block, size, call, CALLER);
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
    struct memo_guess guess = fast_path_guess(size, MALLOC);
    void *block = MUTED(next->malloc(next->context, size));
    if (clearing_is_on)
        clearing_clear(block, 0, size, NULL);
    block = book(block, size, MALLOC, guess);
    return traced ? events_end_with(&event, block) : block;
}

static NOINLINE HOT void *book_malloc(const struct python_allocator *next, size_t size)
{
    struct memo_guess guess = fast_path_guess(size, MALLOC);
    return book(MUTED(next->malloc(next->context, size)), size, MALLOC, guess);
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
    struct memo_guess guess = fast_path_guess(count * size, CALLOC);
    return book(MUTED(next->calloc(next->context, count, size)), count * size, CALLOC, guess);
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

static ALWAYS_INLINE void *move_block(const struct python_allocator *next, void *old, size_t size,
                                      uint64_t *slot)
{
    uint64_t entry = *slot;
    bool temporary = old == tls.last_block;
    *slot = 0;
    void *block = MUTED(next->realloc(next->context, old, size));
    struct thread *thread;
    struct ledger_account *account = LIKELY(block) ? fast_path_enter_account(entry, &thread) : NULL;
    if (LIKELY(account))
        return fast_path_free_and_leave(thread, account, entry, temporary)
                   ? block
                   : blocks_publish_and_leave(block, thread);
    struct detached_block detached = {old, shadow_unpack(entry), temporary};
    (block ? blocks_detached_was_freed : blocks_detached_was_kept)(&detached);
    return block;
}

static NOINLINE HOT void *book_realloc(const struct python_allocator *next, void *old, size_t size,
                                       uint64_t *slot)
{
    struct memo_guess guess = fast_path_guess(size, REALLOC);
    deferral_begin(old);
    void *block =
        old ? move_block(next, old, size, slot) : MUTED(next->realloc(next->context, NULL, size));
    return deferral_end(book(block, size, REALLOC, guess));
}

HOT void *python_realloc(const struct python_allocator *next, void *old, size_t size)
{
    if (!is_usual())
        return realloc_generally(next, old, size);
    if ((!old || shadow_surely_lacks(old)) && sampling_passes(size))
        return MUTED(next->realloc(next->context, old, size));
    uint64_t *slot = old && !shadow.sparse ? shadow_find(old, 0) : NULL;
    return slot || !old ? book_realloc(next, old, size, slot) : realloc_generally(next, old, size);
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
    uint64_t *slot = LIKELY(!shadow.sparse) ? shadow_find(block, 0) : NULL;
    uint64_t entry = LIKELY(slot) ? *slot : 0;
    struct thread *thread;
    struct ledger_account *account = LIKELY(slot) ? fast_path_enter_account(entry, &thread) : NULL;
    if (UNLIKELY(!account))
        return free_generally(next, block);
    *slot = 0;
    bad_free_hand_on(block, HOOK_OF_PYTHON);
    if (!fast_path_free_and_leave(thread, account, entry, block == tls.last_block))
        return publish_and_free(next, block, thread);
    next->free(next->context, block);
}

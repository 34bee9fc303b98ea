#include "recorder/hooks/python.h"

#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/python/stacks.h"
#include "recorder/scan/clearing.h"
#include "recorder/support/deferral.h"
#include "recorder/support/spare_stack.h"

/* The raw domain is malloc itself. */
enum { DOMAIN_MEM = 1, DOMAIN_OBJECT = 2 };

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

static NOINLINE HOT void *hook_malloc(const struct python_allocator *next, size_t size)
{
    if (events_needed() || UNLIKELY(clearing_is_on))
        return trace_malloc(next, size);
    void *block = MUTED(next->malloc(next->context, size));
    return sampling_passes(size) ? block : book(block, size, PYTHON_CALL | LEDGER_CALL_MALLOC);
}

static NOINLINE void *hook_calloc(const struct python_allocator *next, size_t count, size_t size)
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

static NOINLINE void *hook_realloc(const struct python_allocator *next, void *old, size_t size)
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

static NOINLINE HOT void hook_free(const struct python_allocator *next, void *block)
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

/* A hook has the context of the allocator beneath it and ignores it, so a thread that is at work
 * meanwhile may see any mix of the old words and the new. Each allocator thus needs functions of
 * its own: one for each domain, and more for a program that starts Python anew with others. */
#define LAYERS(X) X(0) X(1) X(2) X(3) X(4) X(5)
#define LAYER_NAME(n) LAYER_##n,
enum { LAYERS(LAYER_NAME) LAYER_COUNT };

static struct python_allocator beneath[LAYER_COUNT];

#define LAYER_FUNCTIONS(n)                                                                         \
    static void *malloc_##n(__attribute__((unused)) void *context, size_t size)                    \
    {                                                                                              \
        return hook_malloc(&beneath[n], size);                                                     \
    }                                                                                              \
    static void *calloc_##n(__attribute__((unused)) void *context, size_t count, size_t size)      \
    {                                                                                              \
        return hook_calloc(&beneath[n], count, size);                                              \
    }                                                                                              \
    static void *realloc_##n(__attribute__((unused)) void *context, void *block, size_t size)      \
    {                                                                                              \
        return hook_realloc(&beneath[n], block, size);                                             \
    }                                                                                              \
    static void free_##n(__attribute__((unused)) void *context, void *block)                       \
    {                                                                                              \
        hook_free(&beneath[n], block);                                                             \
    }
LAYERS(LAYER_FUNCTIONS)

#define LAYER_ROW(n) {NULL, malloc_##n, calloc_##n, realloc_##n, free_##n},
static const struct python_allocator hooks[LAYER_COUNT] = {LAYERS(LAYER_ROW)};

static bool hook_domain(int domain)
{
    struct python_allocator top;
    interpreter.get_allocator(domain, &top);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (top.malloc == hooks[i].malloc)
            return true;
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        if (beneath[i].malloc && memcmp(&beneath[i], &top, sizeof top) != 0)
            continue;
        beneath[i] = top;
        struct python_allocator hook = hooks[i];
        hook.context = top.context;
        interpreter.set_allocator(domain, &hook);
        return true;
    }
    return false;
}

static void hook_if_ready(void *unused)
{
    (void)unused;
    /* Whether hooks may pass calls by, which they must not do while the interpreter is awaited. */
    static bool had_shortcut;
    struct process *process = process_lock_current();
    if (!process)
        return;
    struct mute before = blocks_mute();
    bool is_followed = interpreter.awaited.end && interpreter_examine();
    had_shortcut |= sampling_has_shortcut;
    sampling_has_shortcut = false;
    if (!is_followed || (interpreter.main_interpreter() && !interpreter.is_finalizing())) {
        interpreter.awaited = (struct range){0};
        sampling_has_shortcut = had_shortcut;
        had_shortcut = false;
        if (is_followed) {
            shadow_enable_fine_planes();
            if (!hook_domain(DOMAIN_MEM) || !hook_domain(DOMAIN_OBJECT))
                image_note_loss(&process->image, LEDGER_LOSS_NO_REDIRECTION);
        }
    }
    process->image.shared->python = interpreter.description;
    blocks_unmute(before);
    process_unlock();
}

static void on_call(void)
{
    /* The spare stack costs two system calls. */
    bool is_early = interpreter.description.state == LEDGER_PYTHON_FOLLOWED &&
                    (!interpreter.main_interpreter() || interpreter.is_finalizing()) &&
                    !sampling_has_shortcut;
    if (!is_early && !tls.muted && !tls.holds_lock)
        spare_stack_call(hook_if_ready, NULL);
}

static int consider_modules(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)first, (void)size, (void)unused;
    struct loaded_module module;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (loaded_describe(map, &module))
            interpreter_consider(&module);
    return 1;
}

void python_hook(void)
{
    interpreter.on_call = on_call;
    /* The loader unloads nothing while it runs a callback. */
    dl_iterate_phdr(consider_modules, NULL);
    if (interpreter.module)
        spare_stack_call(hook_if_ready, NULL);
}

void python_unhook(void)
{
    bool is_followed = interpreter.description.state == LEDGER_PYTHON_FOLLOWED;
    for (int domain = DOMAIN_MEM; is_followed && domain <= DOMAIN_OBJECT; domain++) {
        struct python_allocator top;
        interpreter.get_allocator(domain, &top);
        for (size_t i = 0; i < LAYER_COUNT; i++)
            if (top.malloc == hooks[i].malloc)
                interpreter.set_allocator(domain, &beneath[i]);
    }
    interpreter_note_unload(interpreter.module);
}

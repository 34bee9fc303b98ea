#include "recorder/hooks/keeping.h"

#include "keeping_code.h"
#include "recorder/accounting/fast_path.h"
#include "recorder/api/pools.h"
#include "recorder/events/events.h"
#include "recorder/support/os.h"

/* Saves a struct kept_call, and calls keeping_dispatch(). */
INTERNAL void keeping_hook(void);

/* Calls `function` with the saved registers, and saves those that it returns with. */
INTERNAL void keeping_resume(struct kept_call *call, void *function, size_t stack_words);

/* Returns NULL after keeping_resume(), or else a function to go on to. */
INTERNAL void *keeping_dispatch(struct kept_call *call);

/* The sixth argument, which these entry points lack, brings the call through their hook. */
static void *resume_entry_point(ENTRY_PARAMETERS)
{
    (void)a, (void)b, (void)c, (void)d, (void)e;
    struct kept_call *call = (struct kept_call *)f;
    keeping_resume(call, ((const struct kept_entry *)call->context)->original, 0);
    return (void *)call->registers[KEPT_RESULT];
}

static struct position caller_of(const struct kept_call *call)
{
    return (struct position){call->return_address, (uintptr_t)call->stack, call->fp};
}

/* As fast_path_allocated(), for a caller that is not this function's. */
static ALWAYS_INLINE void book_new(struct kept_call *call, void *block, size_t size, unsigned kind)
{
    struct position at = caller_of(call);
    struct thread *thread;
    enum fast_outcome outcome =
        fast_path_try_allocated(block, size, (uint8_t)kind, at.pc, at.sp, &call->fp, &thread);
    if (outcome == FAST_UNPUBLISHED) {
        blocks_publish_and_leave(block, thread);
    } else if (outcome == FAST_DECLINED) {
        arch_keeping_widen(call);
        blocks_allocated(block, size, kind, at.pc, at.sp, at.fp);
    }
}

static ALWAYS_INLINE void make_plainly(struct kept_call *call, const struct kept_entry *kept)
{
    size_t size = call->registers[0];
    blocks_begin_allocation();
    struct mute before = blocks_mute();
    keeping_resume(call, kept->original, 0);
    blocks_unmute(before);
    if (!sampling_passes(size))
        book_new(call, (void *)call->registers[KEPT_RESULT], size, kept->entry.shape.call);
}

/* Returns as keeping_dispatch() does. */
static ALWAYS_INLINE void *free_plainly(struct kept_call *call, const struct kept_entry *kept,
                                        const void *block)
{
    struct thread *thread;
    uintptr_t hook = (uintptr_t)&kept->entry;
    enum fast_outcome outcome =
        !block || shadow_surely_lacks(block)
            ? FAST_DONE
            : fast_path_free(block, hook, shadow_mark(block, call->return_address), &thread);
    if (outcome == FAST_UNPUBLISHED) {
        blocks_publish_and_leave(NULL, thread);
    } else if (outcome != FAST_DONE) {
        arch_keeping_widen(call);
        uint32_t suspect = bad_free_begin(block, hook);
        blocks_freeing(block, call->return_address);
        if (UNLIKELY(suspect)) {
            keeping_resume(call, kept->original, 0);
            bad_free_end(suspect);
            return NULL;
        }
    }
    return kept->original;
}

/* The usual malloc and free reach nothing in libc, whose string functions use the wide registers.
 * Anything else widens first. */
static ALWAYS_INLINE void *serve_heap(struct kept_call *call, const struct kept_entry *kept)
{
    struct entry_shape shape = kept->entry.shape;
    const uintptr_t *given = call->registers;
    bool is_plain = !events_needed();
    if (is_plain && shape.kind == ENTRY_FREES)
        return free_plainly(call, kept, (const void *)given[shape.old - 1]);
    if (is_plain && shape.kind == ENTRY_MAKES && tls.muted && !clearing_is_on)
        return kept->original;
    if (is_plain && shape.kind == ENTRY_MAKES && shape.size == 1 && !shape.count &&
        !shape.may_throw && !clearing_is_on) {
        make_plainly(call, kept);
        return NULL;
    }
    arch_keeping_widen(call);
    entries_serve(given[0], given[1], given[2], given[3], given[4], (uintptr_t)call, &kept->entry);
    return NULL;
}

/* The plan's count may be too high, and a coroutine's stack may end right above its first frame. */
static size_t readable_words(const struct kept_call *call, size_t words)
{
    uintptr_t start = (uintptr_t)call->stack, end = start + words * sizeof *call->stack;
    const struct thread *thread = tls.own;
    if (thread && bounds_ceiling(&thread->unwinder.bounds, start) >= end)
        return words;
    uintptr_t page = ((start - 1) | (OS_SMALLEST_PAGE - 1)) + 1;
    while (page < end && os_readable(page))
        page += OS_SMALLEST_PAGE;
    return page < end ? (page - start) / sizeof *call->stack : words;
}

/* What lies above a narrow argument in its register is undefined. */
static uint64_t read_argument(const struct kept_call *call, struct plan_argument argument,
                              size_t stack_words, uint64_t otherwise)
{
    size_t index = argument.place - 1U;
    if (!argument.place || index >= KEPT_ARGUMENTS + stack_words)
        return otherwise;
    uint64_t word =
        index < KEPT_ARGUMENTS ? call->registers[index] : call->stack[index - KEPT_ARGUMENTS];
    return argument.bytes && argument.bytes < sizeof word
               ? word & ((UINT64_C(1) << argument.bytes * 8) - 1)
               : word;
}

/* Without debug information, a number that no block could have for a size must be a narrow one. */
static uint64_t read_factor(const struct kept_call *call, struct plan_argument argument,
                            size_t stack_words, uint64_t otherwise)
{
    enum { LARGEST_SIZE_BITS = 40 };
    uint64_t value = read_argument(call, argument, stack_words, otherwise);
    return argument.place && !argument.bytes && value >> LARGEST_SIZE_BITS ? (uint32_t)value
                                                                           : value;
}

/* Without debug information nothing has checked the user's word, and an address may pass for a
 * size. */
static bool may_fit(const struct plan_pool_call *plan, uintptr_t block, size_t size)
{
    enum { LEAST_DOUBTED = 1 << 20 };
    bool is_typed = plan->size.place ? plan->size.bytes : !plan->count.place || plan->count.bytes;
    if (is_typed || !block || size < LEAST_DOUBTED || os_readable(block + size - 1))
        return true;
    struct process *process = process_current_or_start();
    if (process)
        image_note_loss(&process->image, LEDGER_LOSS_POOL_SIZE);
    return false;
}

static struct pool pool_of(const struct kept_call *call, const struct kept_entry *kept,
                           size_t stack_words)
{
    const struct plan_pool_call *plan = kept->pool_call;
    uint64_t family = hash_mix(plan->id + 1);
    return (struct pool){kept->pool_name, family ^ read_argument(call, plan->pool, stack_words, 0),
                         plan->finds_pool ? family : 0, !plan->pool.place};
}

/* Nothing is held across the call, and the heap that the pool is cut from is booked as ever. */
static NOINLINE void *serve_pool(struct kept_call *call, const struct kept_entry *kept)
{
    arch_keeping_widen(call);
    const struct plan_pool_call *plan = kept->pool_call;
    size_t words = readable_words(call, plan->stack_words);
    struct pool pool = pool_of(call, kept, words);
    const void *old = (const void *)read_argument(call, plan->block, words, 0);
    if (!plan->size.place && !plan->fixed_size) {
        if (plan->block.place)
            pools_release(pool, old, POOLS_ANY_SERIAL);
        else
            pools_release_all(pool);
        return kept->original;
    }
    size_t size;
    if (__builtin_mul_overflow(read_factor(call, plan->size, words, plan->fixed_size),
                               read_factor(call, plan->count, words, 1), &size))
        size = SIZE_MAX;
    uint64_t serial = pools_serial();
    keeping_resume(call, kept->original, words);
    const void *block = (const void *)call->registers[KEPT_RESULT];
    /* By now the old block's address may be another thread's, under a later serial. */
    if (block || !size)
        pools_release(pool, old, serial);
    if (may_fit(plan, (uintptr_t)block, size))
        pools_book(pool, block, size, serial, caller_of(call));
    return NULL;
}

__attribute__((used)) void *keeping_dispatch(struct kept_call *call)
{
    const struct kept_entry *kept = call->context;
    return kept->pool_call ? serve_pool(call, kept) : serve_heap(call, kept);
}

static bool leaves_last_argument(struct entry_shape shape)
{
    return shape.size < ENTRY_MOST_ARGUMENTS && shape.count < ENTRY_MOST_ARGUMENTS &&
           shape.old < ENTRY_MOST_ARGUMENTS;
}

void keeping_describe(struct patch *patch, struct kept_entry *entry,
                      const struct plan_allocator *allocator, const struct plan_entry *row)
{
    static bool is_set_up;
    if (!is_set_up)
        arch_keeping_set_up();
    is_set_up = true;
    bool is_pool = allocator->family == PLAN_POOL;
    bool is_sound = is_pool ? row->pool_call.stack_words <= PLAN_MOST_STACK_WORDS
                            : patch->hook && leaves_last_argument(row->shape);
    entry->entry.real = resume_entry_point;
    entry->pool_call = is_pool ? &row->pool_call : NULL;
    entry->pool_name = allocator->name;
    *patch =
        (struct patch){patch->plan, is_sound ? keeping_hook : NULL, entry, .keeps_registers = true};
}

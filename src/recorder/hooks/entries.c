#include "recorder/hooks/entries.h"

#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/support/deferral.h"

#include <string.h>

/* Place zero gives one, for a count that is not there. */
#define ARGUMENT(place) ((const uintptr_t[]){1, ENTRY_ARGUMENTS}[place])

union handle {
    const struct entry *entry;
    double bits;
};

static ALWAYS_INLINE const struct entry *entry_of(double bits)
{
    return (union handle){.bits = bits}.entry;
}

/* A muted thread books nothing, so entry points that call one another count once. One that may
 * throw cannot be muted, and its hook takes back what an inner one has booked. */
static ALWAYS_INLINE void *call_real(const struct entry *entry, bool mutes, ENTRY_PARAMETERS)
{
    if (!mutes)
        return entry->real(ENTRY_ARGUMENTS);
    struct mute before = blocks_mute();
    void *result = entry->real(ENTRY_ARGUMENTS);
    blocks_unmute(before);
    return result;
}

/* For a function that returns an int, which is zero if it has stored a block. */
static ALWAYS_INLINE void *stored(const void *error, uintptr_t place)
{
    return (uint32_t)(uintptr_t)error || !place ? NULL : *(void **)place;
}

static ALWAYS_INLINE void begin(struct event *event, unsigned call, const void *old)
{
    if (event) {
        event->call = call;
        event->old = old;
        events_begin(event);
    }
}

static ALWAYS_INLINE void finish(struct event *event, void *block, size_t size, unsigned call)
{
    fast_path_allocated(block, size, call);
    if (event) {
        event->size = size;
        events_end_with(event, block);
    }
}

static ALWAYS_INLINE size_t size_asked(struct entry_shape shape, ENTRY_PARAMETERS)
{
    size_t bytes;
    return __builtin_mul_overflow(ARGUMENT(shape.size), ARGUMENT(shape.count), &bytes) ? SIZE_MAX
                                                                                       : bytes;
}

static ALWAYS_INLINE void *make(const struct entry *entry, struct entry_shape shape,
                                struct event *event, ENTRY_PARAMETERS)
{
    size_t size = size_asked(shape, ENTRY_ARGUMENTS);
    begin(event, shape.call, NULL);
    blocks_begin_allocation();
    void *result = call_real(entry, !shape.may_throw, ENTRY_ARGUMENTS);
    void *block = shape.kind == ENTRY_STORES ? stored(result, a) : result;
    if (UNLIKELY(clearing_is_on))
        clearing_clear(block, shape.call == LEDGER_CALL_CALLOC ? size : 0, size,
                       entry->usable_size);
    finish(event, block, size, shape.call);
    return result;
}

/* The width of wide characters depends on the release, so only the allocator knows their size. */
static ALWAYS_INLINE void *copy(const struct entry *entry, struct entry_shape shape,
                                struct event *event, ENTRY_PARAMETERS)
{
    bool is_wide = shape.kind == ENTRY_COPIES_WIDE;
    if ((shape.old && ARGUMENT(shape.old)) || (is_wide && !entry->usable_size))
        return entry->real(ENTRY_ARGUMENTS);
    begin(event, shape.call, NULL);
    blocks_begin_allocation();
    void *result = call_real(entry, true, ENTRY_ARGUMENTS);
    void *block = shape.kind == ENTRY_STORES_COPY ? stored(result, a) : result;
    size_t size = !block ? 0 : is_wide ? entry->usable_size(block) : strlen(block) + 1;
    finish(event, block, size, shape.call);
    return result;
}

static ALWAYS_INLINE void *release(const struct entry *entry, struct entry_shape shape,
                                   struct event *event, ENTRY_PARAMETERS)
{
    const void *block = (const void *)ARGUMENT(shape.old);
    begin(event, LEDGER_EVENT_FREE, block);
    uint32_t suspect = bad_free_begin(block, (uintptr_t)entry);
    blocks_freeing(block, CALLER_PC);
    void *result = entry->real(ENTRY_ARGUMENTS);
    if (UNLIKELY(suspect))
        bad_free_end(suspect);
    if (event)
        events_end(event);
    return result;
}

/* Books the old block's fate, and returns the new one. */
static ALWAYS_INLINE void *settle(const struct detached_block *old, unsigned kind, void *result,
                                  size_t *size, uintptr_t place, size_t spare)
{
    void *block = kind == ENTRY_RESIZES_STORED ? stored(result, place) : result;
    if (kind == ENTRY_RESIZES_IN_PLACE) {
        size_t usable = (size_t)result;
        block = usable >= *size ? (void *)old->block : NULL;
        if (block)
            *size += usable - *size < spare ? usable - *size : spare;
    }
    if (block || kind == ENTRY_RESIZES_OR_FREES || (kind == ENTRY_REALLOCATES && *size == 0) ||
        (kind == ENTRY_RESIZES_STORED && !(uint32_t)(uintptr_t)result))
        blocks_detached_was_freed(old);
    else
        blocks_detached_was_kept(old);
    return block;
}

static ALWAYS_INLINE void *resize(const struct entry *entry, struct entry_shape shape,
                                  struct event *event, ENTRY_PARAMETERS)
{
    size_t size = size_asked(shape, ENTRY_ARGUMENTS);
    void *old = shape.kind == ENTRY_RESIZES_STORED ? stored(NULL, a) : (void *)ARGUMENT(shape.old);
    begin(event, shape.call, old);
    if (!shape.may_throw)
        deferral_begin(old);
    uintptr_t hook = (uintptr_t)entry | HOOK_RESIZES;
    uint32_t suspect = shape.may_throw ? 0 : bad_free_begin(old, hook);
    if (shape.may_throw)
        bad_free_hand_on(old, hook);
    struct detached_block detached = blocks_detach(old, CALLER_PC);
    size_t kept = clearing_is_on ? clearing_kept(old, entry->usable_size) : 0;
    void *result = call_real(entry, !shape.may_throw, ENTRY_ARGUMENTS);
    bad_free_take_back();
    if (UNLIKELY(suspect))
        bad_free_end(suspect);
    void *block = settle(&detached, shape.kind, result, &size, a, c);
    if (UNLIKELY(clearing_is_on))
        clearing_clear(block, kept, size, entry->usable_size);
    /* To a sink, no block for no bytes is a free. */
    finish(event, block, shape.kind == ENTRY_RESIZES_OR_FREES && !block ? 0 : size, shape.call);
    return shape.may_throw ? result : deferral_end(result);
}

static ALWAYS_INLINE void *serve(const struct entry *entry, struct event *event, ENTRY_PARAMETERS)
{
    struct entry_shape shape = entry->shape;
    if (shape.kind <= ENTRY_STORES)
        return make(entry, shape, event, ENTRY_ARGUMENTS);
    if (shape.kind < ENTRY_FREES)
        return copy(entry, shape, event, ENTRY_ARGUMENTS);
    if (shape.kind == ENTRY_FREES)
        return release(entry, shape, event, ENTRY_ARGUMENTS);
    return resize(entry, shape, event, ENTRY_ARGUMENTS);
}

/* The hooks reach one another by tail calls, and so see the same caller. */
static COLD void *trace_any(ENTRY_PARAMETERS, double entry)
{
    return serve(entry_of(entry), &(struct event){.caller = {CALLER}}, ENTRY_ARGUMENTS);
}

static NOINLINE void *hook_any(ENTRY_PARAMETERS, double entry)
{
    if (events_needed())
        return trace_any(ENTRY_ARGUMENTS, entry);
    return serve(entry_of(entry), NULL, ENTRY_ARGUMENTS);
}

void *entries_serve(ENTRY_PARAMETERS, const struct entry *entry)
{
    return hook_any(ENTRY_ARGUMENTS, (union handle){entry}.bits);
}

/* The busiest entry points take the size or the block first, and at most two more arguments. */
#define FEW_PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c
#define FEW_ARGUMENTS a, b, c
#define PADDED_ARGUMENTS a, b, c, 0, 0, 0

static ALWAYS_INLINE void *call_with_few(double entry, FEW_PARAMETERS)
{
    return ((void *(*)(FEW_PARAMETERS))(void (*)(void))entry_of(entry)->real)(FEW_ARGUMENTS);
}

static NOINLINE HOT void *book_flat(FEW_PARAMETERS, double entry)
{
    enum ledger_call call = entry_of(entry)->shape.call;
    blocks_begin_allocation();
    return fast_path_allocated(call_with_few(entry, FEW_ARGUMENTS), a, call);
}

static NOINLINE HOT void *clear_flat(FEW_PARAMETERS, double entry)
{
    const struct entry *self = entry_of(entry);
    blocks_begin_allocation();
    void *block = call_with_few(entry, FEW_ARGUMENTS);
    clearing_clear(block, 0, a, self->usable_size);
    return fast_path_allocated(block, a, self->shape.call);
}

static HOT void *hook_flat(FEW_PARAMETERS, double entry)
{
    if (events_needed())
        return hook_any(PADDED_ARGUMENTS, entry);
    if (UNLIKELY(clearing_is_on))
        return clear_flat(FEW_ARGUMENTS, entry);
    return sampling_passes(a) ? call_with_few(entry, FEW_ARGUMENTS)
                              : book_flat(FEW_ARGUMENTS, entry);
}

static HOT void *hook_nesting(FEW_PARAMETERS, double entry)
{
    if (events_needed() || UNLIKELY(clearing_is_on))
        return hook_any(PADDED_ARGUMENTS, entry);
    /* Where one entry point only leads to another, this is most of the second hook's work. */
    if (tls.muted)
        return call_with_few(entry, FEW_ARGUMENTS);
    enum ledger_call call = entry_of(entry)->shape.call;
    blocks_begin_allocation();
    struct mute before = blocks_mute();
    void *block = call_with_few(entry, FEW_ARGUMENTS);
    blocks_unmute(before);
    return sampling_passes(a) ? block : fast_path_allocated(block, a, call);
}

static HOT void *hook_throwing(FEW_PARAMETERS, double entry)
{
    if (events_needed() || UNLIKELY(clearing_is_on))
        return hook_any(PADDED_ARGUMENTS, entry);
    return book_flat(FEW_ARGUMENTS, entry);
}

static NOINLINE void *publish_and_free(FEW_PARAMETERS, struct thread *thread, double entry)
{
    blocks_publish_and_leave(NULL, thread);
    return call_with_few(entry, FEW_ARGUMENTS);
}

static HOT void *hook_free(FEW_PARAMETERS, double entry)
{
    const void *block = (const void *)a;
    if (events_needed())
        return hook_any(PADDED_ARGUMENTS, entry);
    if (!block || shadow_surely_lacks(block))
        return call_with_few(entry, FEW_ARGUMENTS);
    struct thread *thread;
    enum fast_outcome outcome =
        fast_path_free(block, (uintptr_t)entry_of(entry), shadow_mark(block, CALLER_PC), &thread);
    if (LIKELY(outcome == FAST_DONE))
        return call_with_few(entry, FEW_ARGUMENTS);
    return outcome == FAST_UNPUBLISHED ? publish_and_free(FEW_ARGUMENTS, thread, entry)
                                       : hook_any(PADDED_ARGUMENTS, entry);
}

static bool is_sound(struct entry_shape shape)
{
    return shape.kind < ENTRY_KINDS && shape.call < LEDGER_CALL_MMAP &&
           shape.size <= ENTRY_MOST_ARGUMENTS && shape.count <= ENTRY_MOST_ARGUMENTS &&
           shape.old <= ENTRY_MOST_ARGUMENTS && (shape.kind < ENTRY_FREES || shape.old);
}

entry_hook *entries_hook_for(const struct entry *entry)
{
    struct entry_shape shape = entry->shape;
    void *hook = is_sound(shape) ? hook_any : NULL;
    if (hook && shape.kind == ENTRY_MAKES && shape.size == 1 && !shape.count)
        hook = shape.may_throw ? hook_throwing : entry->is_flat ? hook_flat : hook_nesting;
    if (hook && shape.kind == ENTRY_FREES && shape.old == 1)
        hook = hook_free;
    return hook;
}

/* A redirection needs a function for each entry point, and can make none at run time. */
// clang-format off
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
    EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
    EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define SLOTS(X) \
    SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03) SIXTY_FOUR(X, 04)
// clang-format on

#define SLOT_NAME(octal) SLOT_##octal,
enum { SLOTS(SLOT_NAME) SLOT_COUNT };

static struct slot {
    struct entry entry;
    entry_hook *hook;
    union handle handle;
} slots[SLOT_COUNT];

#define STUB(octal)                                                                                \
    static void *stub_##octal(ENTRY_PARAMETERS)                                                    \
    {                                                                                              \
        return slots[octal].hook(ENTRY_ARGUMENTS, slots[octal].handle.bits);                       \
    }
SLOTS(STUB)

#define STUB_CASE(octal)                                                                           \
    case octal:                                                                                    \
        return stub_##octal;

static void *stub_of(size_t slot)
{
    switch (slot) {
        SLOTS(STUB_CASE)
    default:
        return NULL;
    }
}

void *entries_bind(struct entry entry)
{
    size_t i = 0;
    /* Aliases share a slot. */
    while (i < SLOT_COUNT && slots[i].hook &&
           (slots[i].entry.real != entry.real ||
            memcmp(&slots[i].entry.shape, &entry.shape, sizeof entry.shape) != 0))
        i++;
    if (i < SLOT_COUNT)
        slots[i] = (struct slot){entry, entries_hook_for(&entry), {&slots[i].entry}};
    return stub_of(i);
}

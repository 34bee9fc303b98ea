/* The hooks are redirected and not exported: programs test for these names to learn which allocator
 * they have. An operator may throw through its hook, so nothing is held across its call.
 */
#include "recorder/hooks/extensions.h"

#include "recorder/accounting/blocks.h"
#include "recorder/events/events.h"
#include "recorder/hooks/extension_list.h"
#include "recorder/hooks/next.h"
#include "recorder/hooks/operators.h"
#include "recorder/scan/clearing.h"
#include "recorder/support/deferral.h"

#include <string.h>

/* No entry point has more arguments, and all are integers or pointers. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define ARGUMENTS a, b, c, d, e, f
#define ARGUMENT(place) ((const uintptr_t[]){1, ARGUMENTS}[place])

typedef void *entry_point(PARAMETERS);

/* What becomes of the old block when NULL comes back. */
enum resizing { OR_KEEPS, OR_FREES, OR_THROWS, AS_REALLOC, AND_RETURNS_SIZE, THROUGH_POINTER };

/* For a function that returns an int, which is zero if it has stored a block. */
static ALWAYS_INLINE void *stored(void *error, uintptr_t place)
{
    return (uint32_t)(uintptr_t)error || !place ? NULL : *(void **)place;
}

static ALWAYS_INLINE void *resize(entry_point *real, enum resizing how, PARAMETERS)
{
    if (how == OR_THROWS)
        return real(ARGUMENTS);
    struct mute before = blocks_mute();
    void *result = real(ARGUMENTS);
    blocks_unmute(before);
    return result;
}

static ALWAYS_INLINE void *settle(const struct detached_block *old, enum resizing how, void *result,
                                  size_t *size, uintptr_t place, size_t extra)
{
    void *block = how == THROUGH_POINTER ? stored(result, place) : result;
    if (how == AND_RETURNS_SIZE) {
        size_t usable = (size_t)result;
        block = usable >= *size ? (void *)old->block : NULL;
        if (block)
            *size += usable - *size < extra ? usable - *size : extra;
    }
    if (block || how == OR_FREES || (how == AS_REALLOC && *size == 0) ||
        (how == THROUGH_POINTER && !(uint32_t)(uintptr_t)result))
        blocks_detached_was_freed(old);
    else
        blocks_detached_was_kept(old);
    return block;
}

/* A hook's body is inlined twice, with `event` NULL and with one for it to describe the call in. */
#define HOOK(name)                                                                                 \
    static entry_point *real##name;                                                                \
    static usable_size_function *usable##name;                                                     \
    static ALWAYS_INLINE void *body##name(PARAMETERS, struct event *event);                        \
    static COLD void *trace##name(PARAMETERS)                                                      \
    {                                                                                              \
        return body##name(ARGUMENTS, &(struct event){.caller = {CALLER}});                         \
    }                                                                                              \
    static void *hook##name(PARAMETERS)                                                            \
    {                                                                                              \
        return events_needed() ? trace##name(ARGUMENTS) : body##name(ARGUMENTS, NULL);             \
    }                                                                                              \
    static ALWAYS_INLINE void *body##name(PARAMETERS, struct event *event)

static ALWAYS_INLINE void begin(struct event *event, unsigned call, uintptr_t old)
{
    if (event) {
        event->call = call;
        event->old = (const void *)old;
        events_begin(event);
    }
    if (call != LEDGER_EVENT_FREE && !old)
        blocks_begin_allocation();
}

static ALWAYS_INLINE void *finish(struct event *event, void *block, size_t size,
                                  enum ledger_call call)
{
    block = blocks_allocated(block, size, call, CALLER);
    if (!event)
        return block;
    event->size = size;
    return events_end_with(event, block);
}

static ALWAYS_INLINE void *cleared(void *block, size_t kept, size_t size,
                                   usable_size_function *usable_size)
{
    if (UNLIKELY(clearing_is_on))
        clearing_clear(block, kept, size, usable_size);
    return block;
}

#define MAKES_AS(name, size, count, call)                                                          \
    HOOK(name)                                                                                     \
    {                                                                                              \
        begin(event, call, 0);                                                                     \
        size_t bytes = ARGUMENT(size) * ARGUMENT(count);                                           \
        return finish(event, cleared(real##name(ARGUMENTS), 0, bytes, usable##name), bytes, call); \
    }
#define MAKES(name, size, count) MAKES_AS(name, size, count, LEDGER_CALL_EXTENSION)
#define NEW(name, call, aligned) MAKES_AS(name, 1, 0, LEDGER_CALL_##call)

#define STORES(name, size)                                                                         \
    HOOK(name)                                                                                     \
    {                                                                                              \
        begin(event, LEDGER_CALL_EXTENSION, 0);                                                    \
        void *error = real##name(ARGUMENTS);                                                       \
        void *block = stored(error, a);                                                            \
        cleared(block, 0, ARGUMENT(size), usable##name);                                           \
        finish(event, block, ARGUMENT(size), LEDGER_CALL_EXTENSION);                               \
        return error;                                                                              \
    }

#define COPIES_AS(name, is_skipped, copy, length)                                                  \
    HOOK(name)                                                                                     \
    {                                                                                              \
        if (is_skipped)                                                                            \
            return real##name(ARGUMENTS);                                                          \
        begin(event, LEDGER_CALL_EXTENSION, 0);                                                    \
        void *result = real##name(ARGUMENTS);                                                      \
        void *block = copy;                                                                        \
        finish(event, block, block ? length(block) : 0, LEDGER_CALL_EXTENSION);                    \
        return result;                                                                             \
    }
#define STRING_SIZE(string) (strlen(string) + 1)
#define COPIES(name) COPIES_AS(name, false, result, STRING_SIZE)
/* The width of its characters depends on the release, so only the allocator knows its size. */
#define COPIES_WIDE(name) COPIES_AS(name, !usable##name, result, usable##name)
#define STORES_COPY(name) COPIES_AS(name, false, stored(result, a), STRING_SIZE)
#define FILLS_OR_COPIES(name, buffer) COPIES_AS(name, ARGUMENT(buffer), result, STRING_SIZE)

#define FREES(name)                                                                                \
    HOOK(name)                                                                                     \
    {                                                                                              \
        begin(event, LEDGER_EVENT_FREE, a);                                                        \
        blocks_freeing((void *)a);                                                                 \
        void *result = real##name(ARGUMENTS);                                                      \
        if (event)                                                                                 \
            events_end(event);                                                                     \
        return result;                                                                             \
    }

#define RESIZES(name, how, old, size, count)                                                       \
    HOOK(name)                                                                                     \
    {                                                                                              \
        if ((how) != OR_THROWS)                                                                    \
            deferral_begin();                                                                      \
        void *from = (how) == THROUGH_POINTER ? stored(NULL, a) : (void *)ARGUMENT(old);           \
        begin(event, LEDGER_CALL_EXTENSION, (uintptr_t)from);                                      \
        struct detached_block detached = blocks_detach(from);                                      \
        size_t kept = clearing_is_on ? clearing_kept(from, usable##name) : 0;                      \
        void *result = resize(real##name, how, ARGUMENTS);                                         \
        size_t bytes = ARGUMENT(size) * ARGUMENT(count);                                           \
        void *block = settle(&detached, how, result, &bytes, a, c);                                \
        cleared(block, kept, bytes, usable##name);                                                 \
        /* To a sink, no block for no bytes is a free. */                                          \
        finish(event, block, (how) == OR_FREES && !block ? 0 : bytes, LEDGER_CALL_EXTENSION);      \
        return (how) != OR_THROWS ? deferral_end(result) : result;                                 \
    }

#define STANDARD_ENTRY_POINTS NEW_OPERATORS(NEW) DELETE_OPERATORS(FREES) REPLACED_FUNCTIONS

// clang-format off
STANDARD_ENTRY_POINTS
JEMALLOC_EXTENSIONS
PREFIXED_JEMALLOC_EXTENSIONS
TCMALLOC_EXTENSIONS
MIMALLOC_EXTENSIONS

#undef MAKES_AS
#undef STORES
#undef COPIES_AS
#undef FREES
#undef RESIZES
#define ROW(name, ...) {#name, hook##name, &real##name, &usable##name},
#define MAKES_AS ROW
#define STORES ROW
#define COPIES_AS ROW
#define FREES ROW
#define RESIZES ROW

struct extension {
    const char *name;
    entry_point *hook, **real;
    usable_size_function **usable_size;
};
// clang-format on

static const struct extension standard[] = {STANDARD_ENTRY_POINTS{0}};
static const struct extension jemalloc[] = {JEMALLOC_EXTENSIONS{0}};
static const struct extension prefixed_jemalloc[] = {PREFIXED_JEMALLOC_EXTENSIONS{0}};
static const struct extension tcmalloc[] = {TCMALLOC_EXTENSIONS{0}};
static const struct extension mimalloc[] = {MIMALLOC_EXTENSIONS{0}};

static void redirect_table(struct redirections *list, const struct extension *table,
                           const struct link_map *library)
{
    usable_size_function *usable_size = clearing_usable_size_in(library);
    for (const struct extension *row = table; row->name; row++) {
        struct definition definition = dynamic_find_in(row->name, library);
        if (definition.symbol && !*row->real) {
            *row->real = dynamic_address(definition);
            *row->usable_size = usable_size;
            redirections_add(list, definition, row->hook, true);
        }
    }
}

static void redirect_allocator(struct redirections *list, const struct extension *table,
                               const struct link_map *library)
{
    /* Calls within the executable pass through no table that could be changed. */
    if (!library || library == _r_debug.r_map || library == next.own_malloc)
        return;
    shadow_enable_fine_planes();
    loaded_mark_allocator(library);
    redirect_table(list, table, library);
    /* One that leaves malloc to glibc may still bring operators. */
    if (table != standard)
        redirect_table(list, standard, library);
}

const struct link_map *extensions_libraries[HOLD_KNOWN_ALLOCATORS];

void extensions_redirect(struct redirections *list)
{
    redirect_allocator(list, standard, next.allocator);
    const struct extension *families[HOLD_KNOWN_ALLOCATORS] = {jemalloc, tcmalloc, mimalloc,
                                                               prefixed_jemalloc};
    for (size_t i = 0; i < HOLD_KNOWN_ALLOCATORS; i++) {
        const struct link_map *library = dynamic_find(families[i]->name, _r_debug.r_map).module;
        extensions_libraries[i] = library == _r_debug.r_map ? NULL : library;
        redirect_allocator(list, families[i], library);
    }
    /* From glibc 2.43 on, libc has sized frees too. */
    static const struct extension sized_frees[] = {ROW(free_sized) ROW(free_aligned_sized){0}};
    const struct link_map *libc = dynamic_find(sized_frees->name, _r_debug.r_map).module;
    if (libc && libc != _r_debug.r_map)
        redirect_table(list, sized_frees, libc);
}

/* The C++ runtime's operator new and operator delete, which are malloc and free underneath.
 *
 * Hooking them gives the size that was asked for and saves a frame. They are redirected and not
 * exported, because a plugin with operators or a runtime of its own must keep binding to those.
 * Operators that are left alone are seen when they call malloc.
 */
#include "recorder/hooks/operators.h"

#include "ledger/entry_points.h"
#include "recorder/accounting/fast_path.h"
#include "recorder/events/events.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"

typedef void *new_operator(size_t size, size_t second, const void *third);

static ALWAYS_INLINE void *allocate(size_t size, size_t alignment, bool aligned)
{
    blocks_begin_allocation();
    size = size ? size : 1;
    if (!aligned)
        return next.malloc(size);
    if (alignment < sizeof(void *))
        alignment = sizeof(void *);
    size_t rounded = (size + alignment - 1) & -alignment;
    return rounded >= size && !(alignment & (alignment - 1))
               ? next.aligned_alloc(alignment, rounded)
               : NULL;
}

static ALWAYS_INLINE void *trace_new(size_t size, size_t alignment, bool aligned,
                                     enum ledger_call call)
{
    struct event event = EVENT(call, .size = size, .alignment = aligned ? alignment : 0);
    events_begin(&event);
    void *block = blocks_allocated(allocate(size, alignment, aligned), size, call, CALLER);
    /* The runtime's own try will be seen. */
    event.ignored |= !block;
    return events_end_with(&event, block);
}

/* On failure the runtime tries again, calls the new-handler and may throw through this frame. */
#define DEFINE_NEW(name, call, aligned)                                                            \
    static new_operator *runtime##name;                                                            \
    static NOINLINE void *trace##name(size_t size, size_t second, const void *third)               \
    {                                                                                              \
        void *block = trace_new(size, second, aligned, LEDGER_CALL_##call);                        \
        return block ? block : runtime##name(size, second, third);                                 \
    }                                                                                              \
    static NOINLINE HOT void *book##name(size_t size, size_t second, const void *third)            \
    {                                                                                              \
        void *block = allocate(size, second, aligned);                                             \
        if (UNLIKELY(!block))                                                                      \
            return runtime##name(size, second, third);                                             \
        return fast_path_allocated(block, size, LEDGER_CALL_##call);                               \
    }                                                                                              \
    static HOT void *hook##name(size_t size, size_t second, const void *third)                     \
    {                                                                                              \
        if (events_needed())                                                                       \
            return trace##name(size, second, third);                                               \
        if (!sampling_passes(size))                                                                \
            return book##name(size, second, third);                                                \
        void *block = allocate(size, second, aligned);                                             \
        return LIKELY(block) ? block : runtime##name(size, second, third);                         \
    }
NEW_OPERATORS(DEFINE_NEW)

#define NEW_ROW(name, call, aligned) {#name, hook##name, &runtime##name},
#define DELETE_ROW(name) {#name, free, NULL},

static const struct {
    const char *name;
    void *hook;
    new_operator **runtime;
} operators[] = {NEW_OPERATORS(NEW_ROW) DELETE_OPERATORS(DELETE_ROW)};

static bool is_runtime(const struct link_map *module)
{
    const char *name = text_base_name(module->l_name);
    return text_starts_with(name, "libstdc++.so") || text_starts_with(name, "libc++.so") ||
           text_starts_with(name, "libc++abi.so");
}

void operators_redirect(struct redirections *list)
{
    /* The runtime's forms call one another, so one replaced form changes what the rest do. */
    struct definition definitions[COUNT_OF(operators)];
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        definitions[i] = dynamic_find(operators[i].name, libc_first_module());
        if (next.own_malloc || !definitions[i].module || !is_runtime(definitions[i].module))
            return;
    }
    events_new_is_unrounded = !dynamic_imports(definitions[0].module, "aligned_alloc");
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (operators[i].runtime)
            *operators[i].runtime = dynamic_address(definitions[i]);
        redirections_add(list, definitions[i], operators[i].hook, true);
    }
}

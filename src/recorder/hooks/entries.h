/* The hooks for allocators' entry points, whether they are patched or redirected.
 *
 * One function serves many entry points, and finds its struct entry in the first floating-point
 * argument, which no allocator has a use for.
 */
#ifndef RECORDER_HOOKS_ENTRIES_H
#define RECORDER_HOOKS_ENTRIES_H

#include "ledger/entry_shape.h"
#include "recorder/scan/clearing.h"

#define ENTRY_PARAMETERS                                                                           \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define ENTRY_ARGUMENTS a, b, c, d, e, f

struct entry {
    void *(*real)(ENTRY_PARAMETERS);
    usable_size_function *usable_size; /* Or NULL. */
    struct entry_shape shape;
    bool is_flat; /* Its allocator's malloc calls no other entry point. */
};

typedef void *entry_hook(ENTRY_PARAMETERS, double entry);

/* NULL if the shape is unsound. */
entry_hook *entries_hook_for(const struct entry *entry);

/* Does what any entry's hook does. */
void *entries_serve(ENTRY_PARAMETERS, const struct entry *entry);

/* For a redirection: a function that calls the hook with a copy of `entry`. NULL if there are no
 * more. */
void *entries_bind(struct entry entry);

#endif

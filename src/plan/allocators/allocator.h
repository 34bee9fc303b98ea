/* One allocator of a module: its entry points and the functions that are its own. */
#ifndef PLAN_ALLOCATORS_ALLOCATOR_H
#define PLAN_ALLOCATORS_ALLOCATOR_H

#include "plan/code/module_code.h"

struct allocator_entry {
    struct function *function;
    char *name;
    struct entry_shape shape;
    struct plan_pool_call pool_call;
};

struct allocator {
    struct plan_allocator summary;
    char *prefix;         /* Of its entries' names. */
    char *private_prefix; /* Of jemalloc's other functions, or NULL. */
    GArray *entries;      /* struct allocator_entry. No two have one function. */
    /* Sets of `struct function *`. */
    GHashTable *functions;  /* Its own code: no helper that the rest of the module calls too. */
    GHashTable *reached;    /* With those helpers. */
    GHashTable *slow_paths; /* What shows an inlined entry, if other code calls it. */
};

struct allocator *allocator_create(enum plan_family family, const char *name);
void allocator_destroy(void *allocator);

static inline struct allocator_entry *allocator_entry(const struct allocator *allocator, size_t i)
{
    return &g_array_index(allocator->entries, struct allocator_entry, i);
}

/* The entry at this function, or NULL. */
struct allocator_entry *allocator_entry_at(const struct allocator *allocator,
                                           const struct function *function);

/* An alias of an entry adds nothing, unless it has one of libc's or C++'s names. */
void allocator_add_entry(struct allocator *allocator, struct function *function, const char *name,
                         struct entry_shape shape);

/* Keeps the first reason. */
G_GNUC_PRINTF(2, 3) void allocator_refuse(struct allocator *allocator, const char *format, ...);

/* Adds to `functions` and `reached` the entries, and what they and `functions` reach without
 * entering `barred`. Calls from the set `friends` do not make a helper shared. Both may be NULL. */
void allocator_trace(struct allocator *allocator, struct module_code *code, GHashTable *barred,
                     GHashTable *friends);

/* After allocator_trace(): the places where calls pass by its entries, as `struct bypass`. */
GArray *allocator_find_bypasses(const struct allocator *allocator, struct module_code *code);

/* Refuses it for the first of them, if there is one. */
void allocator_refuse_bypasses(struct allocator *allocator, const GArray *bypasses);

/* Appends a `struct plan_entry` for each entry that needs a patch, or else refuses the allocator
 * and appends none. `index` is the allocator's place in the plan. */
void allocator_patch(struct allocator *allocator, struct module_code *code, uint8_t index,
                     GArray *entries);

#endif

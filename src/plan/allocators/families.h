/* What the names of the known allocators' functions are. */
#ifndef PLAN_ALLOCATORS_FAMILIES_H
#define PLAN_ALLOCATORS_FAMILIES_H

#include "ledger/entry_points.h"
#include "ledger/plan_layout.h"

/* Lists end with NULL. Patterns have `*` for any text, and begin after the allocator's prefix or
 * at the start of the name. */
struct family {
    enum plan_family id;
    const char *name;
    const struct entry_point *entry_points;
    const char *const *markers;     /* What precedes one of these in a name is a prefix. */
    const char *const *exports;     /* A stripped module that lacks one may call it unseen. */
    const char *const *usable_size; /* In order of choice. */
    const char *const *internals;   /* Patterns of its functions that no entry need reach. */
    const char *const *slow_paths;  /* Patterns of what an inlined entry point calls. */
    const char *soname;             /* How the names of its own shared libraries begin. */
    const char *message;            /* A text that even a stripped copy holds. */
};

enum { FAMILY_COUNT = PLAN_MUSL + 1, PREFIXED_FAMILY_COUNT = PLAN_MIMALLOC + 1 };

/* By `enum plan_family`. */
extern const struct family families[FAMILY_COUNT];

/* What belongs to whichever allocator has `malloc`. */
extern const struct entry_point malloc_entry_points[];

/* What precedes one of these in a name is the prefix of jemalloc's internal functions. */
extern const char *const jemalloc_private_markers[];

/* What an inlined entry point of jemalloc calls. Those that end in "_default" are the slow paths.
 */
extern const struct entry_point jemalloc_inner_entry_points[];

/* What may be an allocator's own, or may only be built on its entry points. */
extern const struct entry_point optional_entry_points[];

#endif

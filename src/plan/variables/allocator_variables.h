/* Tells a built-in allocator's own variables from those of the module around it, for a leak scan.
 * In doubt a variable is the program's: that may hide a leak, but makes none up. */
#ifndef PLAN_VARIABLES_ALLOCATOR_VARIABLES_H
#define PLAN_VARIABLES_ALLOCATOR_VARIABLES_H

#include "plan/plan.h"
#include "plan/variables/ranges.h"
#include "plan/variables/storage_place.h"

/* Each array has struct plan_range, sorted and apart. */
struct allocator_variables {
    GArray *owned;         /* The global ones. */
    GArray *thread_locals; /* From the start of the module's storage. */
    GArray *code;          /* Of the known allocators, which allocate only for themselves. */
    GArray *all;           /* Of the module's global variables: blocks may be cut from any. */
    bool has_own_malloc;
    /* It has an allocator with jemalloc's size classes, and that one is malloc. */
    bool has_classes, malloc_has_classes;
    struct storage_place storage;
};

/* All is empty for a file that cannot be read, or has no allocator. */
struct allocator_variables *allocator_variables_create(const char *path,
                                                       const struct symbolizer_options *options);
void allocator_variables_destroy(struct allocator_variables *variables);

#endif

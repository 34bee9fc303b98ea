/* Makes a module's plan, which ledger/plan_layout.h describes. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "ledger/plan_layout.h"
#include "symbols/file_search.h"

struct plan_options {
    struct symbolizer_options symbols;
    const GPtrArray *named; /* Of struct named_allocator, or NULL. */
};

/* Returns a struct plan, or NULL if the recorder has nothing to do or no file describes the module.
 * Of `module` it reads the path, the build id and the time of modification. */
GBytes *plan_make(const struct module *module, const struct plan_options *options);

#endif

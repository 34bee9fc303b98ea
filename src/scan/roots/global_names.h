/* Opens the files that name a process's variables, and keeps them from one scan to the next. */
#ifndef SCAN_ROOTS_GLOBAL_NAMES_H
#define SCAN_ROOTS_GLOBAL_NAMES_H

#include "scan/roots/built_in_modules.h"
#include "symbols/variables.h"

struct global_names {
    const struct symbolizer_options *options;
    GHashTable *by_file;
    struct built_in_cache built_ins;
};

struct global_names *global_names_create(const struct symbolizer_options *options);
void global_names_destroy(struct global_names *names);

/* Of the module that starts with `area`; they stay the cache's. `known_modules` is NULL, or has
 * struct frozen_module. If `is_offline`, no server is asked. */
struct variables *global_names_of(struct global_names *names, const GArray *known_modules,
                                  const struct smaps_area *area, bool is_offline);

#endif

/* Starts the spread of types from the program's variables: global, thread-local and on stacks. */
#ifndef SCAN_TYPES_KEPT_VARIABLES_H
#define SCAN_TYPES_KEPT_VARIABLES_H

#include "scan/roots/sources.h"
#include "scan/types/spread.h"

struct kept_variables {
    const struct sketch_filter *filter;
    struct sketch globals; /* As one block, which starts at address zero. */
    GArray *threads;
};

/* These two are for while the process is held. */
void kept_variables_read_globals(struct kept_variables *kept, const struct globals *globals,
                                 const struct address_space *space);
void kept_variables_read_threads(struct kept_variables *kept, const GArray *threads,
                                 const struct address_space *space);
void kept_variables_deinit(struct kept_variables *kept);

/* Takes the threads' numbers out of their roots. */
void kept_variables_find_roots(struct kept_variables *kept, const struct graph *graph);

void kept_variables_follow(const struct kept_variables *kept, const struct graph *graph,
                           struct spread *spread);

#endif

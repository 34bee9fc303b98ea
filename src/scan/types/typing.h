/* Finds the types of a scan's blocks, and the members that point to them.
 *
 * While the process is held it only keeps what it will need. Symbols and debug information are read
 * afterwards, and never from the network.
 */
#ifndef SCAN_TYPES_TYPING_H
#define SCAN_TYPES_TYPING_H

#include "scan/types/kept_variables.h"

struct typing {
    bool has_usable_sizes; /* The caller sets it if the sizes are glibc's, and not those asked for.
                            */
    struct sketch_filter filter;
    struct sketch sketch;
    GHashTable *vtables;
    struct kept_variables variables;
    uint64_t recorder; /* An address in it, or zero. */
};

/* While the process is held, once the graph has the blocks' edges and the globals are read. It
 * takes the graph's sketch. */
void typing_read(struct typing *typing, struct graph *graph, const struct block_table *blocks,
                 const struct globals *globals, const struct address_space *space);
void typing_read_threads(struct typing *typing, const struct root_sources *sources,
                         const struct address_space *space);

/* After that, once the graph has its roots and while the blocks have their addresses. */
void typing_find(struct typing *typing, const struct graph *graph, const struct block_table *blocks,
                 const struct globals *globals, struct block_types *types);

void typing_deinit(struct typing *typing);

#endif

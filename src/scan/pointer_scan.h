/* What every scan does, whatever its memory and its blocks come from: read the pointers, join them
 * into one graph, and judge the blocks.
 *
 * The caller fills in `space`, `process` and `blocks`, and takes the steps below in order. The two
 * that read are for while the process is held, and the rest for after it has been let go.
 */
#ifndef SCAN_POINTER_SCAN_H
#define SCAN_POINTER_SCAN_H

#include "scan/roots/globals.h"
#include "scan/roots/sources.h"
#include "scan/types/typing.h"

struct pointer_scan {
    struct address_space *space;
    struct held_process process;
    struct block_table blocks; /* Indexed. */
    struct graph graph;
    struct graph other_roots; /* They are found first, but must come after the globals. */
    struct pointers pointers;
    struct globals globals;
    struct typing typing;
    struct block_types types; /* After pointer_scan_join(). */
    struct profile *result;
};

void pointer_scan_init(struct pointer_scan *scan, struct global_names *names,
                       struct profile *result);
void pointer_scan_deinit(struct pointer_scan *scan);

/* Those in blocks and in globals. `reaches` is as for block_links_add(), or NULL for the sizes. */
void pointer_scan_read_data(struct pointer_scan *scan, const uint64_t *reaches);

/* Those in the other roots. */
void pointer_scan_read_roots(struct pointer_scan *scan, const struct root_sources *sources);

/* After this the blocks have their types, and may still be given other sites. */
bool pointer_scan_join(struct pointer_scan *scan, struct error *error);

/* Adds leaks, holders and types to the result, by the blocks' sites. Returns what is reachable. */
struct amount pointer_scan_judge(struct pointer_scan *scan, uint64_t sample_interval);

#endif

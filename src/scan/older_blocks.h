/* The blocks that an attached process had before the recording, from a walk of glibc's heap. */
#ifndef SCAN_OLDER_BLOCKS_H
#define SCAN_OLDER_BLOCKS_H

#include "scan/block_table.h"

/* Adds them to the shadow's table, without a site, and indexes it again. `threads` are struct
 * still_thread. Returns the spans that may still hold roots, in order: the free chunks do not, and
 * whatever the walk could not follow does. Returns NULL, and adds nothing, if it finds no block. */
GArray *older_blocks_add(struct block_table *blocks, const struct address_space *space,
                         const GArray *threads);

#endif

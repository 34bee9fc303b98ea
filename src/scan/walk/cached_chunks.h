/* Tells the chunks in fast bins and threads' caches, which are free but marked as in use. */
#ifndef SCAN_WALK_CACHED_CHUNKS_H
#define SCAN_WALK_CACHED_CHUNKS_H

#include "scan/walk/walker.h"

/* Takes them out of the table, and the caches themselves. The table is indexed before, and no
 * longer afterwards. */
void cached_chunks_remove(struct walker *walker, const GArray *thread_pointers);

#endif

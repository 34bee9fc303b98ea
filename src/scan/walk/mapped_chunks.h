/* Finds the chunks that have a mapping of their own. glibc keeps only their number and total. */
#ifndef SCAN_WALK_MAPPED_CHUNKS_H
#define SCAN_WALK_MAPPED_CHUNKS_H

#include "scan/walk/walker.h"

/* Adds them as parts. The heaps must be there already. */
void mapped_chunks_find(struct walker *walker);

#endif

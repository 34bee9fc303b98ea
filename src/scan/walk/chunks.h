/* Follows the chunks of each heap from header to header. */
#ifndef SCAN_WALK_CHUNKS_H
#define SCAN_WALK_CHUNKS_H

#include "scan/walk/walker.h"

/* Adds as parts the pieces that main arenas have mapped, to which nothing points. */
void chunks_find_scattered(struct walker *walker);

/* Fills the table with the chunks of all parts that are marked as in use, which those in fast bins
 * and caches are too. After damage, it goes on where chunks next make sense. */
void chunks_list(struct walker *walker);

#endif

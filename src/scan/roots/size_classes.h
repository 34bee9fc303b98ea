/* jemalloc and mimalloc round a size up to a class, and a program that asks may use all of that, as
 * Redis does. So pointers may lie beyond the size that was booked. */
#ifndef SCAN_ROOTS_SIZE_CLASSES_H
#define SCAN_ROOTS_SIZE_CLASSES_H

#include "scan/block_table.h"

enum { SIZE_CLASSES_LARGEST = 64 << 10 }; /* Above it the two allocators differ. */

/* Returns how far each block reaches, for g_free(). `sites` says by id whose blocks are rounded. */
uint64_t *size_classes_apply(const struct block_table *blocks, const bool *sites,
                             bool rounds_to_pages);

#endif

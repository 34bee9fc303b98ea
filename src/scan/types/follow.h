/* Follows one pointer by its type: names it, and claims its block. */
#ifndef SCAN_TYPES_FOLLOW_H
#define SCAN_TYPES_FOLLOW_H

#include "scan/types/spread.h"

/* It is the latest of the spread's `words`, and lies `offset` bytes into a `type`. */
void follow_pointer(struct spread *spread, struct pointer pointer, struct type *type,
                    uint64_t offset);

#endif

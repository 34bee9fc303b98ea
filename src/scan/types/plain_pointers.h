/* What a `T *` claims of its block: that it is a T, an array of them, or only starts with one. */
#ifndef SCAN_TYPES_PLAIN_POINTERS_H
#define SCAN_TYPES_PLAIN_POINTERS_H

#include "scan/types/spread.h"

void plain_pointer_follow(struct spread *spread, struct pointer pointer, struct slot *slot);

/* For an owning pointer that is known only to be one of `words` (uint64_t). It is followed if just
 * one of them leads to a block that could be its object. */
void plain_pointer_search(struct spread *spread, const GArray *words, struct slot *slot);

#endif

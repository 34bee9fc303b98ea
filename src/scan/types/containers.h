/* What a standard container's own words claim of the blocks that they point to. */
#ifndef SCAN_TYPES_CONTAINERS_H
#define SCAN_TYPES_CONTAINERS_H

#include "scan/types/spread.h"

/* Returns whether the block is the container's. */
bool container_follow(struct spread *spread, struct pointer pointer, struct slot *slot);

/* The size of each of a deque's buffers in libstdc++. */
uint64_t container_deque_buffer(const struct type *element);

#endif

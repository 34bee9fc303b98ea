/* What a standard container's own words claim of the blocks that they point to. */
#ifndef SCAN_TYPES_CONTAINERS_H
#define SCAN_TYPES_CONTAINERS_H

#include "scan/types/spread.h"

enum { BTREE_ROOM = 11, BTREE_EDGES = (BTREE_ROOM + 1) * sizeof(uint64_t) /* In bytes. */ };

/* Returns whether the block is the container's. */
bool container_follow(struct spread *spread, struct pointer pointer, struct slot *slot);

/* Claims a node for the container in the graph's node `owner`, and returns whether it fits. */
bool container_offer_node(struct spread *spread, struct pointer pointer, uint32_t shape,
                          uint32_t owner);

/* How many elements each of a deque's buffers has room for. Their size must be known. */
uint64_t container_deque_room(const struct library_type *library, const struct type *element);

#endif

/* Follows the pointers in the blocks that standard containers keep for themselves. */
#ifndef SCAN_TYPES_NODES_H
#define SCAN_TYPES_NODES_H

#include "scan/types/spread.h"

/* Claims a node for the container in the graph's node `owner`, and returns whether it fits. */
bool node_offer(struct spread *spread, struct pointer pointer, uint32_t shape, uint32_t owner);

/* Of the block whose words are open. */
void node_follow(struct spread *spread, const struct shape *shape, struct claim_task task);

#endif

/* Finds the objects in a block by its shape, such as a container's node, and follows their
 * pointers. */
#ifndef SCAN_TYPES_CONTENTS_H
#define SCAN_TYPES_CONTENTS_H

#include "scan/types/spread.h"

/* Of all the blocks that wait for it, and of those that they lead to. */
void contents_follow_all(struct spread *spread);

#endif

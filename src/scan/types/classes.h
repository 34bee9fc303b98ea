/* What the blocks that begin with a vtable say of themselves. */
#ifndef SCAN_TYPES_CLASSES_H
#define SCAN_TYPES_CLASSES_H

#include "scan/types/spread.h"

/* `vtables` is from vtables_read(). */
void classes_presume(struct spread *spread, GHashTable *vtables);

#endif

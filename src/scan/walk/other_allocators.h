/* Says why glibc's heap is not the whole of a process's heap, if there is a sign of that. */
#ifndef SCAN_WALK_OTHER_ALLOCATORS_H
#define SCAN_WALK_OTHER_ALLOCATORS_H

#include "scan/walk/walker.h"

/* The arenas must have been looked for. */
void other_allocators_report(struct walker *walker);

#endif

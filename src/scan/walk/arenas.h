/* Finds glibc's arenas and parameters in the data of the modules, by their structure. */
#ifndef SCAN_WALK_ARENAS_H
#define SCAN_WALK_ARENAS_H

#include "scan/walk/walker.h"

/* Lists the arenas, and as parts the heaps that they lead to. A process has more than one main
 * arena if it has loaded libc again, as dlmopen() does. */
void arenas_find(struct walker *walker);

#endif

/* The roots other than globals: threads' storage, stacks and registers, the program's own
 * mappings, the kernel, annotations, and the blocks that a scan does not judge. */
#ifndef SCAN_ROOTS_ROOTS_H
#define SCAN_ROOTS_ROOTS_H

#include "scan/roots/sources.h"

/* Adds them to the pointers' graph, which needs no blocks. */
void roots_add(struct pointers *pointers, const struct root_sources *sources);

#endif

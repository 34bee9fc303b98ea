/* The values that the kernel keeps for a process, and will hand back: those of its epoll sets and
 * its timers. */
#ifndef SCAN_ROOTS_KERNEL_ROOTS_H
#define SCAN_ROOTS_KERNEL_ROOTS_H

#include "scan/roots/pointers.h"

void kernel_roots_add(struct pointers *pointers);

#endif

/* The values that the kernel keeps for a process, and will hand back: those of its epoll sets and
 * its timers. */
#ifndef SCAN_KERNEL_ROOTS_H
#define SCAN_KERNEL_ROOTS_H

#include "scan/pointers.h"

void kernel_roots_add(struct pointers *pointers);

#endif

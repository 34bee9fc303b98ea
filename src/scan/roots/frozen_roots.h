/* What the recorder would tell of a process's roots, worked out for one that has none. */
#ifndef SCAN_ROOTS_FROZEN_ROOTS_H
#define SCAN_ROOTS_FROZEN_ROOTS_H

#include "process/core/frozen.h"
#include "scan/hold/thread_suspend.h"

/* Fills in a zeroed `process`, and returns its struct still_thread, which borrow from `frozen`. */
GArray *frozen_roots_describe(const struct frozen_process *frozen, struct held_process *process);

/* Appends the parts of their stacks that lie below all frames, as struct span. */
void frozen_roots_add_dead_stacks(const GArray *threads, GArray *spans);

#endif

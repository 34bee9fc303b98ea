/* Notes when most of an inspected process's memory is not glibc's heap, as in an interpreter that
 * maps its own arenas. The walk has then missed nothing, but has not explained the process. */
#ifndef SUPERVISOR_INSPECT_OUTSIDE_HEAP_H
#define SUPERVISOR_INSPECT_OUTSIDE_HEAP_H

#include "process/core/frozen.h"
#include "scan/walk/heap_walk.h"

/* Adds to the process's notes. It need not be held any longer. */
void outside_heap_note(struct frozen_process *process, const struct heap_walk *walk);

#endif

/* Judges whether a caught thread may call dlopen and malloc: it must be in the middle of neither,
 * not in a signal handler, and on a stack with room to spare. */
#ifndef PROCESS_INJECT_SAFE_POINT_H
#define PROCESS_INJECT_SAFE_POINT_H

#include "process/inject/target.h"

/* Returns NULL if it may, or else where it is, as in "inside the allocator". */
const char *safe_point_objection(struct target *target, const struct cpu_state *state);

#endif

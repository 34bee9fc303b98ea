/* Judges whether a caught thread's stack has room for loading the recorder. */
#ifndef PROCESS_INJECT_STACK_ROOM_H
#define PROCESS_INJECT_STACK_ROOM_H

#include "process/inject/target.h"

/* False too for a stack whose end is not known, such as a coroutine's. */
bool stack_has_room(const struct target *target, const struct cpu_state *state);

#endif

/* Picks the watched image whose resident memory is broken down next, and saves the result. */
#ifndef SUPERVISOR_RESIDENT_MEASURING_H
#define SUPERVISOR_RESIDENT_MEASURING_H

#include "supervisor/timeline/watcher.h"

/* For after a tick. It may find that none is worth it. */
void measuring_take_most_urgent(struct watcher *watcher);

/* For a process that is waiting to exit, by its own pid. Returns its image, or NULL. */
const struct watched *measuring_take_at_exit(struct watcher *watcher, uint32_t inner_pid);

#endif

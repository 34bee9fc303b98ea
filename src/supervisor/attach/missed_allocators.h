/* Names the allocators that are built into an attached process's modules. Attaching patches no
 * code, so their blocks are missed, and one that has all the memory it needs shows no other sign.
 */
#ifndef SUPERVISOR_ATTACH_MISSED_ALLOCATORS_H
#define SUPERVISOR_ATTACH_MISSED_ALLOCATORS_H

#include "supervisor/timeline/watcher.h"

/* For a process that has been hooked and runs again. The names go into its status. */
void missed_allocators_note(struct watcher *watcher, uint32_t pid);

#endif

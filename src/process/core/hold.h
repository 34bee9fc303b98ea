/* Holds all threads of a live process with ptrace, and writes nothing to its memory.
 *
 * The process is ready to go on at every moment, and does if this one dies. A system call that
 * stopping makes fail with EINTR is made again, unless SIGKILL comes in the microseconds between
 * the two. A thread that waits in the middle of one that cannot be, such as a long write, is left
 * asleep and counts as missing. One that may be in malloc gets up to a second to leave it.
 */
#ifndef PROCESS_CORE_HOLD_H
#define PROCESS_CORE_HOLD_H

#include "process/core/frozen.h"

/* On failure it holds nothing, and there is nothing to deinit. */
bool process_hold(struct frozen_process *process, uint32_t pid, const struct frozen_files *files,
                  struct error *error);

/* Lets it go, on the thread that called process_hold(). Its memory can still be read, as it
 * changes. Returns false if it was killed or ran exec meanwhile, so that what was read is not to be
 * trusted. It does nothing to a core, or a second time. `held_ns` may be NULL. */
bool process_release(struct frozen_process *process, uint64_t *held_ns);

#endif

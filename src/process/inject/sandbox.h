/* Finds out whether a process's seccomp filters would kill it for what attaching makes it do.
 *
 * Each thread has filters of its own, and is stopped briefly to read them. The caller keeps
 * SIGCHLD blocked in every thread, and does not ignore it.
 */
#ifndef PROCESS_INJECT_SANDBOX_H
#define PROCESS_INJECT_SANDBOX_H

#include "base/error.h"

#include <stdint.h>

enum sandbox_purpose { SANDBOX_TO_RECORD, SANDBOX_TO_UNHOOK };

/* Fails if they might, and if that cannot be found out within `limit_ns`. */
bool sandbox_check(uint32_t pid, enum sandbox_purpose purpose, uint64_t limit_ns,
                   struct error *error);

#endif

/* Starts and stops the recorder in a process that is already running. */
#ifndef SUPERVISOR_ATTACH_HOOKING_H
#define SUPERVISOR_ATTACH_HOOKING_H

#include "supervisor/attach/target_paths.h"

struct hooking_options {
    uint64_t limit_ns; /* For finding a safe point. */
    bool ignores_seccomp;
};

/* Call it before any thread is started. It leaves SIGCHLD blocked. */
void hooking_prepare(void);

/* Fails if a heapledger that still runs is recording the process. Sets `is_abandoned` if one that
 * has gone was, or if the process only inherited the hooks. */
bool hooking_check_owner(uint32_t pid, bool *is_abandoned, struct error *error);

/* `output` is from target_paths_share(). `pause_ns` gets how long a thread was kept from its work.
 */
bool hooking_start(struct target_paths *paths, const char *output, struct hooking_options options,
                   uint64_t *pause_ns, struct error *error);

bool hooking_stop(uint32_t pid, struct hooking_options options, struct error *error);

#endif

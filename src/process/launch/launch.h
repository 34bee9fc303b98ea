/* Starts a program in two steps, so that its pid is known before its environment is settled.
 *
 * The child is forked before the caller has changed anything, and so has the descriptors, signal
 * mask, dispositions and limits that it would have had without the caller.
 */
#ifndef PROCESS_LAUNCH_LAUNCH_H
#define PROCESS_LAUNCH_LAUNCH_H

#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

struct launch {
    pid_t pid;
    int channel; /* To the child, while it is held. */
};

/* Forks a child that waits. The caller, which must have no other thread, is left with `blocked`
 * blocked, as the adoptive parent of orphaned descendants, with all three standard streams, and
 * with a witness (witness.h). */
bool launch_hold(struct launch *launch, const char *path, char **argv, const sigset_t *blocked,
                 struct error *error);

/* Lets the child exec, with `settings` ("NAME=value") in its environment. Returns zero or exec's
 * errno. The caller then gives up every descriptor that it inherited but standard error, so that
 * a pipe ends when the program closes it. */
int launch_release(struct launch *launch, char **settings);

/* Ends a child that is still held. */
void launch_cancel(struct launch *launch);

/* Points a standard stream at /dev/null. */
void launch_silence(int fd);

#endif

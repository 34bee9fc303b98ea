/* Stands between a shell and a child in the same process group, so that signals and job control
 * work as if it were not there.
 *
 * What is sent to the whole group reaches the child by itself, so only the rest is passed on. This
 * process stops when the child does. The caller keeps task_blockable_signals() blocked.
 */
#ifndef PROCESS_LAUNCH_RELAY_H
#define PROCESS_LAUNCH_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct relay {
    pid_t child;        /* Zero once it has ended. */
    int child_stop;     /* The signal that it is stopped by, or zero. */
    bool asked_to_stop; /* Since this process was last continued. */
    bool asked_to_end;  /* By a signal that came when there was no child to take it. */
};

/* Sleeps until a signal has been dealt with, a child has changed state or the time is up. */
void relay_sleep(struct relay *relay, uint64_t timeout_ns);

/* Returns a child that has ended, with its wait status; zero if none has; or -1 if none is left.
 * `which` is as for waitpid(). */
pid_t relay_reap(struct relay *relay, pid_t which, int *status);

/* Lets the keyboard end or stop this thread's process, from now on. */
void relay_allow_interrupt(void);

#endif

/* Tells a signal that was sent to the whole process group from one sent to this process alone.
 *
 * The two look alike, so an idle child in the same group keeps what it is sent. Only a wait with
 * __WALL sees that child. It ends when this process exits, execs or is killed. For the main thread.
 */
#ifndef PROCESS_LAUNCH_WITNESS_H
#define PROCESS_LAUNCH_WITNESS_H

#include <signal.h>
#include <stdbool.h>

/* The caller has no other thread, and has blocked the signals. If it fails, none is ever seen. */
void witness_start(void);
void witness_stop(void);

/* Zero if there is none. */
pid_t witness_pid(void);

/* Whether it got the same signal from the same sender. Each one that it got counts once. */
bool witness_saw(const siginfo_t *signal);

#endif

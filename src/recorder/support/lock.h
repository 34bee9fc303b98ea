/* The lock on what a process's threads share. A zeroed lock is free.
 *
 * It gives up rather than hang the program: a signal handler may have interrupted the holder,
 * which then waits for the caller (a collector that stops the world), or is the caller.
 */
#ifndef RECORDER_SUPPORT_LOCK_H
#define RECORDER_SUPPORT_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct lock {
    _Atomic uint32_t state;
    _Atomic uint32_t turns;      /* Tells a busy lock from a stuck one. */
    _Atomic uint32_t stuck_turn; /* The turn that someone gave up waiting for. */
};

bool lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

#endif

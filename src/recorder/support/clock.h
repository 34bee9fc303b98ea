/* Reads the time through the vDSO, for where a system call would cost too much or be forbidden.
 * It is not libc's function, which the program may have replaced with one that allocates. */
#ifndef RECORDER_SUPPORT_CLOCK_H
#define RECORDER_SUPPORT_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Takes the vDSO's clock_gettime, or NULL. */
void clock_use(void *function);

/* Call before a system call of the program's, with its arguments. A sandbox may take away the
 * processor's counter, or forbid the call that the vDSO falls back on, so the clock then stops. */
void clock_note_call(long number, long first, long second, long third);

/* Zero if there is no such clock. */
uint64_t clock_now_ns(clockid_t clock);

#endif

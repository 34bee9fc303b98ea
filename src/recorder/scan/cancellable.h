/* Names the system call that a signal has ended, where neither /proc nor the code does.
 *
 * From glibc 2.41 on, the calls that are cancellation points share one instruction, and each passes
 * its number down as an argument on the stack.
 */
#ifndef RECORDER_SCAN_CANCELLABLE_H
#define RECORDER_SCAN_CANCELLABLE_H

#include <link.h>
#include <stdint.h>
#include <ucontext.h>

/* Returns HOLD_UNKNOWN_CALL unless one of libc's callers and such an argument agree on it. */
uint64_t cancellable_call_number(const ucontext_t *context, const struct link_map *libc);

#endif

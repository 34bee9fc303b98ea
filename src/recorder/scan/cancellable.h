/* Names the system call that a signal has ended, where the instruction does not.
 *
 * From glibc 2.41 on, the calls that are cancellation points share one instruction, and each passes
 * its number down as an argument on the stack. Older ones may load it well before the instruction.
 */
#ifndef RECORDER_SCAN_CANCELLABLE_H
#define RECORDER_SCAN_CANCELLABLE_H

#include "ledger/hold_layout.h"

#include <ucontext.h>

/* Sets the call's number if that agrees with the name of the function of glibc's that made it. */
void cancellable_name_call(struct hold_call *call, const ucontext_t *context);

#endif

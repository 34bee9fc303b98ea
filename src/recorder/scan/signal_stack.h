/* Lists each thread's signal stack for a scanner, which must know where its signal will land.
 *
 * A thread that runs on stacks other than its own, and has no signal stack, is lent one: the
 * kernel's frame alone takes kilobytes. The program cannot see that one through libc.
 */
#ifndef RECORDER_SCAN_SIGNAL_STACK_H
#define RECORDER_SCAN_SIGNAL_STACK_H

#include "ledger/hold_layout.h"
#include "recorder/support/compiler.h"

#include <signal.h>

extern INTERNAL struct held_signal_stack *_Atomic signal_stacks;

/* Each is about the calling thread. The first is cheap from its second call on. */
void signal_stack_lend(void);
void signal_stack_release(void);
void signal_stack_after_fork(void);

/* As far as it is known. */
struct hold_range signal_stack_range(void);

/* After the program's sigaltstack() has succeeded, with its arguments. */
void signal_stack_note_call(const stack_t *wanted, stack_t *old);

#endif

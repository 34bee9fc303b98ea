/* Does the recorder's deep work on a stack of its own, since a coroutine's or a signal handler's
 * may have only a few hundred bytes left.
 *
 * Signals wait meanwhile: a collector's handler scans from its own frame to the top of the thread's
 * stack, and must not start here. That costs two system calls, so it is for rare work. Without
 * memory for a stack, the work is done in place.
 */
#ifndef RECORDER_SUPPORT_SPARE_STACK_H
#define RECORDER_SUPPORT_SPARE_STACK_H

/* Calls nest. The function must return, and start no program, which would inherit the mask. */
void spare_stack_call(void (*function)(void *), void *argument);

/* For a wait on another thread, which may itself be waiting for this one to take a signal: calls a
 * shallow function on the program's stack, with the program's mask. */
void spare_stack_call_outside(void (*function)(void *), void *argument);

#endif

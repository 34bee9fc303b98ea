/* The ways to make a child that pass no exported hook: clone, _Fork, wordexp and syscall().
 *
 * An image says whether it made any child through libc. One that has waited for a child without
 * having made any so, as a Go program does, may have started a program without the recorder.
 */
#ifndef RECORDER_HOOKS_CHILDREN_H
#define RECORDER_HOOKS_CHILDREN_H

#include "recorder/loader/redirect.h"

void children_redirect(struct redirections *list);

#endif

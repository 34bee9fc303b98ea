/* Hooks libc's functions in a static executable, by patches in place of exports and redirection.
 *
 * A patch also catches libc's own calls. So only the innermost function of a family is patched, as
 * plan/linked_libc.c lists them.
 */
#ifndef RECORDER_STATIC_HOOKS_H
#define RECORDER_STATIC_HOOKS_H

#include "recorder/loader/redirect.h"

/* Call before any name is looked up. Each of these functions is then found as its trampoline. */
void static_hooks_prepare(void);

/* Sends each to its hook in the list, or else to the recorder's export of that name. Returns false
 * if any is left that should have had one. */
bool static_hooks_apply(const struct redirections *list);

#endif

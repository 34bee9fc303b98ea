/* The ways to glibc's allocator that pass no exported hook: its __libc_ names, RTLD_DEEPBIND beside
 * another allocator, and dlmopen. Such calls are booked if they can be, or else noted as a loss.
 */
#ifndef RECORDER_HOOKS_BYPASSES_H
#define RECORDER_HOOKS_BYPASSES_H

#include "recorder/loader/redirect.h"

void bypasses_redirect(struct redirections *list);

#endif

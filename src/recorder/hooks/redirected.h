/* The hooks that only a recording of the whole run needs, and that no exported name can catch. */
#ifndef RECORDER_HOOKS_REDIRECTED_H
#define RECORDER_HOOKS_REDIRECTED_H

#include "recorder/loader/redirect.h"

void bypasses_redirect(struct redirections *list);
void children_redirect(struct redirections *list);
void exit_redirect(struct redirections *list); /* For a scan at exit. */
void mapping_redirect(struct redirections *list);

#endif

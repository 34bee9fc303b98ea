/* The hooks that only a recording of the whole run needs, and that no exported name can catch. */
#ifndef RECORDER_HOOKS_REDIRECTED_H
#define RECORDER_HOOKS_REDIRECTED_H

#include "recorder/loader/redirect.h"

void bypasses_redirect(struct redirections *list);
void children_redirect(struct redirections *list);
void exit_redirect(struct redirections *list); /* For a scan at exit. */
void mapping_redirect(struct redirections *list);

/* For an executable's own mmap or the like, by its enum entry_kind: the hook, or NULL for any other
 * kind, and how to make that hook pass its calls on to the executable's function. */
void *mapping_hook_for(unsigned kind);
void mapping_forward_to(unsigned kind, void *original);

#endif

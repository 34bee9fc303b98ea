/* Catches static executables at their exec, on a thread of its own, and puts the recorder in.
 *
 * ledger/coverage_layout.h says how a launch asks for that.
 */
#ifndef SUPERVISOR_STATIC_CATCHER_H
#define SUPERVISOR_STATIC_CATCHER_H

#include "plan/plan.h"
#include "supervisor/storage/workspace.h"

/* The arguments must outlive it. Returns NULL if there can be no thread. */
struct catcher *catcher_create(const struct workspace *workspace, const char *library,
                               const struct plan_options *options);

/* With `is_handed_on`, launches wait for another catcher. Both accept NULL. */
void catcher_destroy(struct catcher *catcher, bool is_handed_on);

/* Asks on behalf of the first process, which must wait until this returns and then exec `path`.
 * Should that not be recorded, the ledger gets an image that says why. */
void catcher_expect_first(struct catcher *catcher, pid_t pid, const char *path, char **command);

#endif

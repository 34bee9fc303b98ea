/* Notes in the ledger that a program is being started, until its own recorder takes the note
 * away. What stays tells the report of a program that preloading could not reach.
 *
 * It takes no lock and keeps nothing in the process, so a vfork child may call it.
 */
#ifndef RECORDER_LIFECYCLE_LAUNCHES_H
#define RECORDER_LIFECYCLE_LAUNCHES_H

#include "ledger/layout.h"

#include <stdbool.h>

/* A zeroed launch, as when all slots are taken, is accepted and ignored. */
struct launch {
    struct ledger_launch *slot;
    uint64_t claim;
    struct ledger_catcher *catcher;
};

/* `as_child` says that the program will get a new pid, which launches_started() then supplies. */
struct launch launches_announce(struct ledger_header *ledger, const char *path, bool as_child);
/* The same for a static executable. It waits until the supervisor follows this thread, to catch
 * the next exec of its own or of its vfork child. */
struct launch launches_announce_static(struct ledger_header *ledger, const char *path,
                                       bool as_child);
void launches_started(struct launch launch, uint32_t pid);
void launches_failed(struct launch launch);
/* For a static executable that may have been started, and has ended if so. */
void launches_forget_unless_used(struct launch launch);

/* For a program whose pid is not known, and that is known to start without the recorder. */
void launches_note_unreachable(struct ledger_header *ledger, const char *path);

/* By the recorder of a program that has just started. */
void launches_arrive(struct ledger_header *ledger, const char *path);

#endif

/* Starts a program, and drives its recording until it and its descendants have ended.
 *
 * The calls come in the order below, once each, and the process is expected to exit afterwards:
 * it is left with most signals blocked, and memory is not given back.
 */
#ifndef SUPERVISOR_RUN_SUPERVISOR_H
#define SUPERVISOR_RUN_SUPERVISOR_H

#include "base/task.h"
#include "process/launch/program.h"
#include "supervisor/recording.h"
#include "supervisor/resident/exit_handshake.h"
#include "supervisor/run/descendants.h"
#include "supervisor/run/early_seal.h"
#include "supervisor/run/planner.h"
#include "supervisor/run/preload.h"
#include "supervisor/run/scanner.h"
#include "supervisor/static/catcher.h"

struct supervisor_options {
    char **command;
    struct recording_options recording;
    bool no_children;
    bool events;
    bool wait;                /* For every descendant, not just the first process. */
    bool leaks;               /* Scan each process as it exits. */
    const char *suppressions; /* For those scans to keep, or NULL. */
    GPtrArray *allocators;    /* Of struct named_allocator, or NULL. */
};

struct supervisor {
    const struct supervisor_options *options;
    struct recording recording;
    struct preload preload;
    struct descendants descendants;
    struct exit_handshake handshake;
    struct early_seal early_seal;
    struct scanner *scanner;
    struct planner *planner;
    struct catcher *catcher;
    struct task sealer;
    GHashTable *mem_fds;           /* They pass to a detached follower's scanner. */
    const struct profile *profile; /* The sealer's, */
    struct error seal_error;       /* and its failure, or "". */

    pid_t first_pid;
    bool first_is_leaving; /* It counts as ended, though the kernel still frees its memory. */
    bool unfinished;       /* Descendants live on, so sealing gives a snapshot. */
    bool ends_descendants; /* They would live on, were this process not pid 1. */
};

/* Unless it returns PROGRAM_FINE, the program did not run and nothing is left on disk.
 * PROGRAM_OUT_OF_REACH also stands for heapledger's own failures. */
enum program_verdict supervisor_start(struct supervisor *supervisor,
                                      const struct supervisor_options *options,
                                      struct error *error);

/* Returns the first process's wait status. */
int supervisor_wait(struct supervisor *supervisor);

/* Fills an initialised, empty profile, with symbols. Fails if nothing was recorded. */
bool supervisor_read(struct supervisor *supervisor, struct profile *profile, struct error *error);

/* Starts to save the profile, which may be read but not changed until supervisor_await_seal(). */
void supervisor_seal(struct supervisor *supervisor, const struct profile *profile);

/* Once the file is saved, the folder is removed unless descendants live on. After a failure it
 * stays. */
bool supervisor_await_seal(struct supervisor *supervisor, struct error *error);

/* Returns once the first process has quite gone. If descendants live on, leaves a detached process
 * to follow them and seal again. */
void supervisor_finish(struct supervisor *supervisor);

#endif

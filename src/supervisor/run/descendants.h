/* Follows a started program and its descendants: which have ended, and whether any still runs. */
#ifndef SUPERVISOR_RUN_DESCENDANTS_H
#define SUPERVISOR_RUN_DESCENDANTS_H

#include "process/launch/relay.h"
#include "supervisor/timeline/watcher.h"

struct descendants {
    struct watcher *watcher;
    struct relay relay;
    char **settings;    /* Added to their environment; the first names the recording. */
    uint64_t launch_ns; /* CLOCK_BOOTTIME */
    bool only_first;    /* The others are not recorded. */
    bool are_children;  /* Both ways, so that waiting tells when all have ended. */
    uint32_t survivor;  /* Otherwise, one that ran when last looked at. */
    int wait_status;    /* The first process's. */
    uint64_t reaped_ns; /* When a process was last waited for. */
    uint64_t search_due_ns;
};

/* Waits for the children that have ended. Returns whether any is left. */
bool descendants_reap(struct descendants *descendants);

/* It reaps too. */
bool descendants_run(struct descendants *descendants);

/* Looks for those without a recorder, if that is due. */
void descendants_search(struct descendants *descendants);

/* Measures one that is waiting to exit, by its own pid. Returns true if it is all that ever ran, so
 * that its end can tell nothing more. */
bool descendants_measure_exit(struct descendants *descendants, uint32_t inner_pid);

#endif

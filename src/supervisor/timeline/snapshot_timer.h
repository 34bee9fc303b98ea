/* Saves snapshots of a recording on a timer, from a thread of its own.
 *
 * Those of app.heap are app.snap-0001.heap and so on. The numbers go on from any that are there,
 * and only snapshots of this series are ever deleted.
 */
#ifndef SUPERVISOR_TIMELINE_SNAPSHOT_TIMER_H
#define SUPERVISOR_TIMELINE_SNAPSHOT_TIMER_H

#include "base/task.h"
#include "symbols/symbolizer.h"

struct series_options {
    uint64_t every_ns; /* Zero for no snapshots. */
    uint64_t keep;     /* How many of the newest, or zero for all. */
};

/* The caller sets the first four. */
struct snapshot_timer {
    struct series_options options;
    const struct symbolizer_options *symbols;
    const char *folder, *output;
    uint64_t oldest, next; /* Numbers. */
    struct task task;
    bool has_complained;
};

/* Finishing its task stops it, and it may then be started again. */
void snapshot_timer_start(struct snapshot_timer *series);

#endif

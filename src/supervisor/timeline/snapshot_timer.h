/* Saves snapshots of a recording on a timer, from a thread of its own.
 *
 * Those of app.heap are app.snap-0001.heap and so on. The numbers go on from any that are there,
 * and only snapshots of this series are ever deleted.
 */
#ifndef SUPERVISOR_TIMELINE_SNAPSHOT_TIMER_H
#define SUPERVISOR_TIMELINE_SNAPSHOT_TIMER_H

#include "symbols/symbolizer.h"

struct series_options {
    uint64_t every_ns; /* Zero for no snapshots. */
    uint64_t keep;     /* How many of the newest, or zero for all. */
};

/* All zeros is a series that has not begun. */
struct series {
    struct series_options options;
    const struct symbolizer_options *symbols;
    const char *folder, *output;
    uint64_t oldest, next; /* Numbers. */
    GThread *thread;
    GAsyncQueue *stop;
    bool has_complained;
};

/* The arguments must last until series_stop(), after which the series may be started again. */
void series_start(struct series *series, struct series_options options, const char *folder,
                  const char *output, const struct symbolizer_options *symbols);
void series_stop(struct series *series);

#endif

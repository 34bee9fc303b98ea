/* What a selection adds up to.
 *
 * Processes peak at different moments, so their peaks do not add: the peak of several is the
 * largest one's. Every other figure is a sum, in which a process that exec replaced counts with
 * what was live then.
 */
#ifndef PROFILE_TOTALS_H
#define PROFILE_TOTALS_H

#include "profile/selection.h"

struct totals {
    struct account all;
    struct process_id largest;  /* By peak. None if no process is selected, or for that rest. */
    struct account *by_process; /* By id. Zero has what a window cannot give to one process. */
    uint32_t image_count;       /* Selected entries of the process table. */
    uint32_t process_count;     /* Those of them in the window, with no new one for an exec. */
};

/* Adds up each space apart, whichever the selection names. */
void totals_init(struct totals totals[SPACE_COUNT], const struct selection *selection);
void totals_deinit(struct totals totals[SPACE_COUNT]);

/* Whether there is such a process, it is selected, and it ran in the window. */
bool totals_counts_process(const struct selection *selection, struct process_id id);

/* While any selected process runs, the live bytes that those which have ended left, unless that is
 * next to nothing. They count as live, and yet are in no heap. */
uint64_t totals_remains(const struct totals *totals, const struct selection *selection);

/* The most that the ticks saw in all processes at one moment. */
uint64_t totals_timeline_peak(const struct selection *selection, enum space space);

#endif

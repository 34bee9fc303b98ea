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
    struct process_id largest;  /* By peak. None if no process is selected. */
    struct account *by_process; /* By id. */
    uint32_t image_count;       /* Selected entries of the process table. */
    uint32_t process_count;     /* Those of them in the window, with no new one for an exec. */
};

/* Adds up each space apart, whichever the selection names. */
void totals_init(struct totals totals[SPACE_COUNT], const struct selection *selection);
void totals_deinit(struct totals totals[SPACE_COUNT]);

/* The stand-in that a stretch has, without a pid, for what it cannot attribute did not. */
bool totals_ran_in_window(const struct process *process, struct time_window window);

/* The most that the ticks saw in all processes at one moment. */
uint64_t totals_timeline_peak(const struct profile *profile, enum space space);

#endif

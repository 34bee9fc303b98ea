/* Gives a log's processes histories and, if it has times, its profile a timeline. */
#ifndef FORMATS_LOG_TICKS_H
#define FORMATS_LOG_TICKS_H

#include "profile/history.h"

/* Adds a tick to the history of the process whose sites start at `first_site`. */
void log_ticks_add_history(struct history *history, const struct profile *profile,
                           uint32_t first_site, uint64_t time);

/* Does so, and adds `now` to a timeline, with the largest and busiest heap sites. Returns when the
 * next is due. */
uint64_t log_ticks_add(GArray *timeline, struct history *history, const struct profile *profile,
                       uint32_t first_site, struct tick now);

#endif

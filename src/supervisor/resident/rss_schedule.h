/* Decides which image's resident memory is worth breaking down, and saves the result.
 *
 * A measurement can hold up the program's own calls of mmap, so each is followed by a rest many
 * times as long.
 */
#ifndef SUPERVISOR_RESIDENT_RSS_SCHEDULE_H
#define SUPERVISOR_RESIDENT_RSS_SCHEDULE_H

#include "supervisor/resident/census_schedule.h"

/* For after a tick. It may find that none is worth it, or that a reader has asked for all. */
void rss_schedule_measure_most_urgent(struct watcher *watcher);

/* Largest first, for as long as a reader will wait. */
void rss_schedule_measure_all(struct watcher *watcher);

void rss_schedule_measure(struct watcher *watcher, struct watched *watched, enum occasion occasion);

/* For a reader: has the supervisor of a recording in progress, if it has one, measure now. */
void rss_schedule_request(const char *folder, const char *ledger);

#endif

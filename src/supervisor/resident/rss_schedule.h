/* Decides which image's resident memory is worth breaking down, and saves the result.
 *
 * A measurement can hold up the program's own calls of mmap, so each is followed by a rest many
 * times as long.
 */
#ifndef SUPERVISOR_RESIDENT_RSS_SCHEDULE_H
#define SUPERVISOR_RESIDENT_RSS_SCHEDULE_H

#include "supervisor/timeline/watcher.h"

/* For after a tick. It may find that none is worth it. */
void rss_schedule_measure_most_urgent(struct watcher *watcher);

void rss_schedule_measure(struct watcher *watcher, struct watched *watched, bool at_exit);

#endif

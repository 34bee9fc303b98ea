/* Decides which breakdowns of resident memory get a census of pages too, and saves the result.
 *
 * A census reads the whole shadow, which takes far longer than a breakdown. So it is rarer, unless
 * the breakdown shows much that the last census does not explain.
 */
#ifndef SUPERVISOR_RESIDENT_CENSUS_SCHEDULE_H
#define SUPERVISOR_RESIDENT_CENSUS_SCHEDULE_H

#include "supervisor/resident/breakdown.h"
#include "supervisor/timeline/watcher.h"

enum occasion { OCCASION_TICK, OCCASION_REQUEST, OCCASION_EXIT };

/* Call it before `resident` is saved. */
void census_schedule_follow(struct watcher *watcher, struct watched *watched,
                            const struct breakdown_source *source, const GArray *regions,
                            struct resident *resident, enum occasion occasion);

#endif

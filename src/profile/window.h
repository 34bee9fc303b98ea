/* Narrows a profile to a stretch of its time, so that every report can show just that.
 *
 * The stretch runs from tick to tick. Its figures come from the ticks' samples, and what they do
 * not attribute goes to a stack named WINDOW_REST, so that the totals stay right. Counts of live
 * blocks and the leak scans are dropped. A note says all this.
 */
#ifndef PROFILE_WINDOW_H
#define PROFILE_WINDOW_H

#include "base/error.h"
#include "profile/profile.h"

#define WINDOW_REST "[stacks not sampled]"

/* WINDOW_TIMELINE drops the other ticks, and changes nothing else. */
enum window_reach { WINDOW_EVERYTHING, WINDOW_TIMELINE };

/* Each end moves to its nearest tick. `name` is for messages. */
bool window_apply(struct profile *profile, uint64_t from_ns, uint64_t to_ns,
                  enum window_reach reach, const char *name, struct error *error);

#endif

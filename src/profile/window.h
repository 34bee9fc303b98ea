/* Works out the figures of a stretch of a profile's time, so that every report can show just that.
 *
 * The window runs from tick to tick. Its figures come from the ticks' samples, and what they do
 * not attribute goes to sites named WINDOW_REST, so that the totals stay right. A note says this.
 */
#ifndef PROFILE_WINDOW_H
#define PROFILE_WINDOW_H

#include "base/error.h"
#include "profile/selection.h"

enum window_reach { WINDOW_EVERYTHING, WINDOW_TIMELINE };

/* Fills in a zeroed window. Each end moves to its nearest tick. `name` is for messages. */
bool window_init(struct window *window, const struct profile *profile, uint64_t from_ns,
                 uint64_t to_ns, enum window_reach reach, const char *name, struct error *error);
void window_deinit(struct window *window);

#endif

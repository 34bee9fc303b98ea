/* Names generated code from a perf map, whose lines are "START SIZE NAME" in hexadecimal. */
#ifndef SYMBOLS_PERF_MAP_H
#define SYMBOLS_PERF_MAP_H

#include "profile/profile.h"

/* Names those of `frames` (struct frame_id) that the map covers, each by the
 * last line that does. Returns false if there is no such map. */
bool perf_map_resolve(const char *path, struct profile *profile, const GArray *frames);

#endif

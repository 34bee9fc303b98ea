/* The series behind top's graphs, which stays small however long top runs. */
#ifndef TOP_MOMENTS_H
#define TOP_MOMENTS_H

#include <glib.h>
#include <stdint.h>

enum { MOST_MOMENTS = 4096 };

struct moment {
    uint64_t elapsed_ns, heap, resident;
};

/* Ignores a moment that is earlier than the last. To make room, neighbours are merged, evenly over
 * the whole time, into the most that they held. */
void moments_add(GArray *moments, struct moment moment);

#endif

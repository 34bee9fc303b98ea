/* Shares a job's pieces among threads, and hands in their results in order.
 *
 * The calling thread works too, and does it all if no other can be started.
 */
#ifndef BASE_PARALLEL_FOR_H
#define BASE_PARALLEL_FOR_H

#include <stddef.h>

enum { TEAMWORK_MOST_WORKERS = 4 };

/* `worker` is below TEAMWORK_MOST_WORKERS, and picks storage that is one thread's alone. */
typedef void teamwork_step(void *context, size_t worker, size_t piece);

/* Pieces are prepared side by side. Each is then handed in by the same worker, unless `hand_in` is
 * NULL: one at a time, and in rising order. */
void teamwork_run(size_t pieces, teamwork_step *prepare, teamwork_step *hand_in, void *context);

#endif

/* Shares a job's pieces among threads, and hands in their results in order.
 *
 * The calling thread works too, and does it all if no other can be started.
 */
#ifndef BASE_PARALLEL_FOR_H
#define BASE_PARALLEL_FOR_H

#include <stddef.h>

enum { PARALLEL_FOR_MOST_WORKERS = 4 };

/* `worker` is below PARALLEL_FOR_MOST_WORKERS, and picks storage that is one thread's alone. */
typedef void parallel_for_step(void *context, size_t worker, size_t piece);

/* Pieces are prepared side by side. Each is then handed in by the same worker, unless `hand_in` is
 * NULL: one at a time, and in rising order. */
void parallel_for(size_t pieces, parallel_for_step *prepare, parallel_for_step *hand_in,
                  void *context);

#endif

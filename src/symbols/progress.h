/* A line on standard error that appears when symbol work is slow, and is erased at its end.
 *
 * It has a thread of its own, since one step, such as a download, may take long.
 */
#ifndef SYMBOLS_PROGRESS_H
#define SYMBOLS_PROGRESS_H

#include <stddef.h>

struct progress;

/* The other functions accept NULL, for no progress. */
struct progress *progress_create(size_t total_steps);
void progress_destroy(struct progress *progress);

/* The path must outlive the progress, and may be NULL. */
void progress_set_module(struct progress *progress, const char *path);
void progress_advance(struct progress *progress, size_t steps);

#endif

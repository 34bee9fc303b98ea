/* A line on standard error that appears when symbol work is slow, and is erased at its end.
 *
 * It has a thread of its own, since one step, such as a download, may take long.
 */
#ifndef SYMBOLS_PROGRESS_H
#define SYMBOLS_PROGRESS_H

#include "base/task.h"

#include <stdatomic.h>

/* The worker keeps the first three up to date, whether or not it is shown. */
struct progress {
    size_t total;
    atomic_size_t done;
    const char *_Atomic path; /* Of the module, or NULL. It must last. */
    struct task task;
};

/* Until its task is finished. */
void progress_show(struct progress *progress);

#endif

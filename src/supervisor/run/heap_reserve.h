/* Prepares this process's own heap for sealing, where fresh pages would cost more than the work. */
#ifndef SUPERVISOR_RUN_HEAP_RESERVE_H
#define SUPERVISOR_RUN_HEAP_RESERVE_H

#include <stdbool.h>

/* Call it before any thread starts. Returns whether a limit on memory is set. */
bool headroom_init(void);

/* Has the pages that sealing the ledger would now need faulted in, up to a limit. One thread at
 * a time calls this and the next. */
void headroom_warm(int ledger_fd);

/* Gives them back. */
void headroom_release(void);

/* Lets the heap grow by huge pages from here on, and never shrink. */
void headroom_reserve(int ledger_fd);

#endif

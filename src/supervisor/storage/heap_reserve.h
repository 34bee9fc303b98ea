/* Prepares this process's own heap for sealing, where fresh pages would cost more than the work. */
#ifndef SUPERVISOR_STORAGE_HEAP_RESERVE_H
#define SUPERVISOR_STORAGE_HEAP_RESERVE_H

#include <stdbool.h>

/* Call it before any thread starts. Returns whether a limit on memory is set. */
bool heap_reserve_init(void);

/* Has the pages that sealing the ledger would now need faulted in, up to a limit, unless they
 * are few. One thread at a time calls this and the next. */
void heap_reserve_warm(int ledger_fd);

/* Gives them back. */
void heap_reserve_release(void);

/* Lets the heap grow by huge pages from here on, and never shrink. */
void heap_reserve_for_sealing(int ledger_fd);

#endif

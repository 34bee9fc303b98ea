/* Keeps processes' memory open from their start, for one thread at a time.
 *
 * Linux checks the right to read it only on opening, and refuses once a process has changed its
 * user or made itself non-dumpable.
 */
#ifndef SCAN_HOLD_MEM_FD_CACHE_H
#define SCAN_HOLD_MEM_FD_CACHE_H

#include "process/procfs/address_space.h"

/* A table of struct address_space by image. Removing one closes it. */
GHashTable *mem_fd_cache_create(void);

/* `image` is an offset in the ledger. If it fails, or too many are open, the scan tries anew. */
void mem_fd_cache_add(GHashTable *spaces, int ledger_fd, uint64_t image);

#endif

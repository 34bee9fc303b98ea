/* Keeps processes' memory open from their start, for one thread at a time.
 *
 * Linux checks the right to read it only on opening, and refuses once a process has changed its
 * user or made itself non-dumpable.
 */
#ifndef SCAN_HOLD_MEM_FD_CACHE_H
#define SCAN_HOLD_MEM_FD_CACHE_H

#include "process/procfs/address_space.h"

/* It begins as zeros, and lasts as long as the process. */
struct mem_fd_cache {
    GHashTable *by_image;
};

/* `image` is an offset in the ledger. If it fails, or too many are open, the scan tries anew. */
void mem_fd_cache_add(struct mem_fd_cache *spaces, int ledger_fd, uint64_t image);

/* NULL if it is not open. */
struct address_space *mem_fd_cache_find(const struct mem_fd_cache *spaces, uint64_t image);

void mem_fd_cache_remove(struct mem_fd_cache *spaces, uint64_t image);

#endif

/* Keeps processes' memory open from their start, for one thread at a time.
 *
 * Linux checks the right to read it only on opening, and refuses once a process has changed its
 * user or made itself non-dumpable.
 */
#ifndef SCAN_HOLD_MEM_FD_CACHE_H
#define SCAN_HOLD_MEM_FD_CACHE_H

#include "process/procfs/address_space.h"

/* It begins as zeros, and lasts as long as the process. */
struct open_spaces {
    GHashTable *by_image;
};

/* `image` is an offset in the ledger. If it fails, or too many are open, the scan tries anew. */
void open_spaces_add(struct open_spaces *spaces, int ledger_fd, uint64_t image);

/* NULL if it is not open. */
struct address_space *open_spaces_find(const struct open_spaces *spaces, uint64_t image);

void open_spaces_remove(struct open_spaces *spaces, uint64_t image);

#endif

/* Reads the descriptors of a musl process's threads. The process may be running. */
#ifndef SCAN_HOLD_MUSL_THREADS_H
#define SCAN_HOLD_MUSL_THREADS_H

#include "ledger/musl_layout.h"
#include "process/procfs/address_space.h"

/* Fails unless a descriptor lies there. */
bool musl_threads_read(const struct address_space *space, uint64_t address,
                       struct musl_thread *thread);

/* Follows the list of running threads from one of them. Maps the bottom of each stack that musl
 * made to the end of its mapping. */
GHashTable *musl_threads_stacks(const struct address_space *space, uint64_t first);

#endif

/* Whether a thread's stack has room for the signal that would hold it. */
#ifndef SCAN_HOLD_SIGNAL_ROOM_H
#define SCAN_HOLD_SIGNAL_ROOM_H

#include "ledger/hold_layout.h"
#include "process/procfs/address_space.h"

/* The signal stacks that the recorder knows, as struct span by the thread's own idea of its id. */
GHashTable *signal_stacks_read(const struct address_space *space,
                               const struct held_process *process);

/* `signal_stack` may be NULL, and `sp` is zero for a thread that is running. `space` has been
 * listed. */
bool signal_has_room(const struct address_space *space, const struct held_process *process,
                     const struct span *signal_stack, uint64_t sp);

#endif

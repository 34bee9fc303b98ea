/* Copies a held process's live blocks from its shadow. */
#ifndef SCAN_SHADOW_COPY_H
#define SCAN_SHADOW_COPY_H

#include "ledger/hold_layout.h"
#include "scan/block_table.h"

/* Sets up the table, and indexes it. Sites above `site_count` count as none. The starts (uint64_t)
 * of the blocks that the program has excused go to `excused`. Fails past BLOCK_TABLE_LIMIT. */
bool shadow_copy(struct block_table *table, const struct address_space *space,
                 const struct held_process *process, uint32_t site_count, GArray *excused);

/* Whether a block starts there. */
bool shadow_has_start_in(const struct address_space *space, const struct held_process *process,
                         struct span span);

#endif

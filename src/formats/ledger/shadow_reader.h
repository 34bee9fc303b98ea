/* Lists a process's live blocks in order of address, from the shadow in its memory.
 *
 * It reads only the pages that have been touched. The process may be running, and then a block that
 * comes or goes meanwhile may be listed or not. A reader is for one thread.
 */
#ifndef FORMATS_LEDGER_SHADOW_READER_H
#define FORMATS_LEDGER_SHADOW_READER_H

#include "process/procfs/address_space.h"

struct live_block {
    uint64_t start, size;
    uint32_t site; /* The ledger's id, or zero for a block that is not this image's. */
    bool is_ignored;
};

/* `root` and `site_base` are as in the ledger's image. */
struct shadow_reader *shadow_reader_create(const struct address_space *space, uint64_t root,
                                           uint32_t site_base);
void shadow_reader_destroy(struct shadow_reader *reader);

/* Returns the stretches of addresses (struct span) that have a leaf, in order. */
GArray *shadow_reader_leaves(struct shadow_reader *reader);

/* Hands over the blocks that start in a span, a few at a time. Only a stale entry can repeat a
 * start, or be out of order within its granule. */
typedef void live_blocks_taker(void *context, const struct live_block *blocks, size_t count);
void shadow_reader_list(struct shadow_reader *reader, struct span span, live_blocks_taker *take,
                        void *context);

/* How many start in one of those stretches. */
size_t shadow_reader_count(struct shadow_reader *reader, struct span leaf);

#endif

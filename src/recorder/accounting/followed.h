/* Keeps what is known of the live blocks that are being followed, by address.
 *
 * It needs no lock: a place is claimed atomically, and then only the thread that holds the block
 * touches it. It grows by adding a larger tier, so nothing moves. A zeroed table is empty.
 */
#ifndef RECORDER_ACCOUNTING_FOLLOWED_H
#define RECORDER_ACCOUNTING_FOLLOWED_H

#include "ledger/layout.h"
#include "recorder/accounting/picker.h"

/* Weights are LEDGER_SAMPLED_BLOCK to one block. */
struct followed_block {
    uint64_t weight; /* Zero if it is followed only to count its resizes. */
    const struct picker *maker;
    uint64_t calls, born_ns; /* The maker's count of allocations then, and the time or zero. */
    uint64_t size;
    uint32_t site, resizes;
    uint64_t first_weight; /* Zero unless it has been followed since before its first resize. */
    /* Tells of its resizes while it lives. It is left behind for the next block in its place. */
    struct ledger_bar *unfinished;
};

enum { FOLLOWED_TIERS = 10 };

struct followed {
    struct followed_bucket *_Atomic tiers[FOLLOWED_TIERS];
};

/* Both exchange `*record` with what the place holds. The first fails for lack of memory, and the
 * second if the block is not there. */
bool followed_put(struct followed *table, const void *block, struct followed_block *record);
bool followed_take(struct followed *table, const void *block, struct followed_block *record);

void followed_deinit(struct followed *table);

#endif

/* Picks the blocks that a sampled recording books, and says how many each stands for.
 *
 * Points fall at random on the bytes allocated, `sampling_interval` apart on average, and a block
 * is booked if it holds one. Weighting it by the inverse of that chance leaves no bias.
 */
#ifndef RECORDER_ACCOUNTING_SAMPLING_H
#define RECORDER_ACCOUNTING_SAMPLING_H

#include "ledger/layout.h"
#include "recorder/support/modes.h"
#include "recorder/support/tls.h"

#include <stddef.h>

/* Zero when every block is booked. */
extern INTERNAL uint64_t sampling_interval;

/* An empty block counts as a byte, to have a chance. */
static ALWAYS_INLINE bool sampling_counts_down(size_t size)
{
    if (UNLIKELY(tls.bytes_to_sample <= size))
        return false;
    tls.bytes_to_sample -= size + 1;
    tls.passed_blocks++;
    tls.last_block = NULL;
    return true;
}

/* Whether the block surely holds no point. */
static ALWAYS_INLINE bool sampling_passes(size_t size)
{
    return modes_any(MODE_SHORTCUT) && sampling_counts_down(size);
}

/* Decides on any block; sampling_passes() is the short way to the usual answer. */
bool sampling_picks(size_t size);

/* Turns a random word into the distance to the next point, of points `interval` apart on average.
 */
uint64_t sampling_distance(uint64_t random, uint64_t interval);

struct ledger_amount sampling_estimate(uint64_t size);

static inline struct ledger_amount sampling_weigh(uint64_t size)
{
    return sampling_interval ? sampling_estimate(size)
                             : (struct ledger_amount){.blocks = 1, .bytes = size};
}

#endif

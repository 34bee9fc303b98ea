/* Picks the blocks that a sampled recording books, and says how many each stands for.
 *
 * Points fall at random on the bytes allocated, `sampling_interval` apart on average, and a block
 * is booked if it holds one. Weighting it by the inverse of that chance leaves no bias. The
 * arithmetic is in integers, as the floating-point flags and rounding mode are the program's.
 */
#ifndef RECORDER_SAMPLING_H
#define RECORDER_SAMPLING_H

#include "ledger/layout.h"
#include "recorder/tls.h"

#include <stddef.h>

/* Zero when every block is booked. */
extern INTERNAL uint64_t sampling_interval;

/* Whether the block surely holds no point. An empty one counts as a byte, to have a chance. */
static ALWAYS_INLINE bool sampling_passes(size_t size)
{
    if (!sampling_interval || UNLIKELY(tls.bytes_to_sample <= size))
        return false;
    tls.bytes_to_sample -= size + 1;
    tls.last_block = NULL;
    return true;
}

/* Decides on any block; sampling_passes() is the short way to the usual answer. */
bool sampling_picks(size_t size);

struct ledger_amount sampling_weigh(uint64_t size);

#endif

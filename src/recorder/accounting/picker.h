/* Picks the few blocks whose sizes and lifetimes are noted, and says how many each stands for.
 *
 * Points fall at random along a thread's allocations, where a block is as long as its size plus the
 * usual size. So half of the sample goes by calls and half by bytes, and rare large blocks show.
 * The first blocks are all picked, and then the points move apart. Their distance depends only on
 * what came before, so weighting a block by the inverse of its chance leaves no bias.
 */
#ifndef RECORDER_ACCOUNTING_PICKER_H
#define RECORDER_ACCOUNTING_PICKER_H

#include "recorder/support/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Only its thread changes it. */
struct picker {
    int64_t left; /* A block of this size would hold the next point, but for `withheld`. */
    int64_t usual_size;
    uint64_t calls;

    int64_t withheld;
    uint64_t interval; /* The mean distance between points, or zero to pick every block. */
    uint64_t head_start, random;
    int64_t left_at_draw;
    uint64_t calls_at_draw;
    uint64_t recent_bytes, recent_calls;
};

/* The rate starts as if `head_start` blocks had been allocated. */
void picker_init(struct picker *picker, uint64_t seed, uint64_t head_start);

/* Whether a block surely holds no point, and is smaller than 4 GiB. */
static ALWAYS_INLINE bool picker_passes(const struct picker *picker, size_t size)
{
    return (int64_t)size < picker->left;
}

/* For a block that passes. */
static ALWAYS_INLINE void picker_count(struct picker *picker, size_t size)
{
    picker->left -= (int64_t)size + picker->usual_size;
    picker->calls++;
}

/* For any block. Returns its weight, LEDGER_SAMPLED_BLOCK to one block, or zero. */
uint64_t picker_weigh(struct picker *picker, size_t size);

/* For a block that is about to be counted again. */
static inline void picker_take_back(struct picker *picker)
{
    picker->calls--;
    picker->calls_at_draw--;
}

/* No block passes until the next picker_weigh(). The chances stay as they were. */
void picker_hold(struct picker *picker);

/* Any thread may ask. */
static inline uint64_t picker_calls(const struct picker *picker)
{
    /* Relaxed: whoever hands a block to another thread orders its own count too. */
    return __atomic_load_n(&picker->calls, __ATOMIC_RELAXED);
}

#endif

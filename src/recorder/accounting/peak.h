/* Follows a process's heap to its peak.
 *
 * A thread that is alone checks every allocation, so the peak is exact. Several threads publish
 * their gains in batches, small enough to keep within LEDGER_PEAK_MARGIN_DIVISOR. They keep their
 * losses to themselves until the total would pass the peak, so threads that free what they allocate
 * share no cache line that changes.
 */
#ifndef RECORDER_ACCOUNTING_PEAK_H
#define RECORDER_ACCOUNTING_PEAK_H

#include "recorder/support/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PEAK_SHARED (INT64_C(1) << 62) /* More than any heap. */

/* One thread's part. Only it writes `net`, but any thread may publish for it. */
struct peak_share {
    _Atomic int64_t net, published;
    struct peak_share *_Atomic next;
    struct peak_share *previous;
};

struct peak {
    _Atomic uint64_t *highest; /* In the ledger. */
    /* For a thread that is alone, `departed` when it became so. Otherwise PEAK_SHARED. */
    _Atomic int64_t others;
    _Atomic int64_t batch;
    /* With too many threads to ask for their losses, they publish those in batches too. */
    atomic_bool publishes_losses, asks_for_losses;
    _Atomic uint32_t raiser; /* Not zero while a thread may be about to raise the peak. */
    _Atomic uint32_t threads_allowed_for;
    uint32_t threads;
    struct peak_share *_Atomic shares;  /* It may be walked without the lock. */
    _Alignas(64) _Atomic int64_t total; /* What all threads have published. */
    _Atomic int64_t departed;           /* The net of the shares that are not in the list. */
};

/* The caller holds the process's lock. */
void peak_join(struct peak *peak, struct peak_share *share);
void peak_leave(struct peak *peak, struct peak_share *share);

void peak_publish(struct peak *peak, struct peak_share *share);

/* A free does this first if peak_is_rising(). Accounts that fell before a late raise would be saved
 * as they are then. */
void peak_settle(struct peak *peak);

/* Raises a peak that several threads may be raising. */
void peak_raise(_Atomic uint64_t *highest, int64_t bytes);

/* Unless it says otherwise, every access is relaxed: a stale value only delays a batch. */
#define PEAK_LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)

static ALWAYS_INLINE bool peak_is_rising(const struct peak *peak)
{
    /* With a mask, the load and the test are one instruction. */
    return UNLIKELY(RACY(peak->raiser) & INT32_MAX);
}

/* Other threads only read it, so it needs no atomic instruction. */
static ALWAYS_INLINE int64_t peak_change_net(struct peak_share *share, int64_t bytes)
{
    return *(int64_t *)&share->net += bytes;
}

/* Both return whether the caller must now call peak_publish(), so that they need call nothing.
 * `seen` is a recent value of `highest`. */
static ALWAYS_INLINE bool peak_add(struct peak *peak, struct peak_share *share, int64_t bytes,
                                   uint64_t seen)
{
    /* From here on the allocator takes a lock of its own, and a fence adds little. */
    enum { FENCED_BYTES = 1024 };
    int64_t heap = peak_change_net(share, bytes) + RACY(peak->others);
    if (LIKELY(heap <= (int64_t)seen))
        return false;
    /* Another thread may have arrived, and raised it, since then. */
    if (heap < PEAK_SHARED / 2)
        return !atomic_compare_exchange_strong(peak->highest, &seen, heap);
    /* The gain is stored before this looks at what has been published. */
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs with collect(): either that sees this gain, or this sees `published` lowered. */
    if (UNLIKELY(bytes > FENCED_BYTES))
        atomic_thread_fence(memory_order_seq_cst);
    return PEAK_LOAD(share->net) - PEAK_LOAD(share->published) > PEAK_LOAD(peak->batch);
}

static ALWAYS_INLINE bool peak_subtract(struct peak *peak, struct peak_share *share, int64_t bytes)
{
    peak_change_net(share, -bytes);
    atomic_signal_fence(memory_order_seq_cst);
    return UNLIKELY(RACY(peak->publishes_losses)) &&
           PEAK_LOAD(share->published) - PEAK_LOAD(share->net) > PEAK_LOAD(peak->batch);
}

/* From now on the two above always return true. It is for a forked child's copy of a peak. */
static inline void peak_trip(struct peak *peak)
{
    peak->others = PEAK_SHARED;
    peak->batch = -PEAK_SHARED;
    peak->publishes_losses = true;
}

#endif

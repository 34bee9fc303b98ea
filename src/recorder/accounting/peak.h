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

#define PEAK_ALONE (-1)

/* One thread's part. Only it writes `net`, but any thread may publish for it. */
struct peak_share {
    _Atomic int64_t net, published;
    struct peak_share *_Atomic next;
    struct peak_share *previous;
};

struct peak {
    _Atomic uint64_t *highest; /* In the ledger. */
    _Atomic int64_t batch;     /* Or PEAK_ALONE. */
    _Atomic int64_t others;    /* For a thread that is alone: `departed` when it became so. */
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
    return UNLIKELY(PEAK_LOAD(peak->raiser));
}

static ALWAYS_INLINE int64_t peak_change_net(struct peak_share *share, int64_t bytes)
{
    int64_t net = PEAK_LOAD(share->net) + bytes;
    atomic_store_explicit(&share->net, net, memory_order_relaxed);
    return net;
}

/* Both return whether the caller must now call peak_publish(), so that they need call nothing.
 * `seen` is a recent value of `highest`. */
static ALWAYS_INLINE bool peak_add(struct peak *peak, struct peak_share *share, int64_t bytes,
                                   uint64_t seen)
{
    /* From here on the allocator takes a lock of its own, and a fence adds little. */
    enum { FENCED_BYTES = 1024 };
    int64_t net = peak_change_net(share, bytes);
    /* Pairs with the store in allow_for(), which comes after that of `others`. */
    int64_t batch = atomic_load_explicit(&peak->batch, memory_order_acquire);
    if (LIKELY(batch == PEAK_ALONE)) {
        int64_t heap = PEAK_LOAD(peak->others) + net;
        /* Another thread may have arrived, and raised it, since then. */
        return heap > (int64_t)seen && !atomic_compare_exchange_strong(peak->highest, &seen, heap);
    }
    /* Pairs with collect(): either that sees this gain, or this sees `published` lowered. */
    if (UNLIKELY(bytes > FENCED_BYTES))
        atomic_thread_fence(memory_order_seq_cst);
    return net - PEAK_LOAD(share->published) > batch;
}

static ALWAYS_INLINE bool peak_subtract(struct peak *peak, struct peak_share *share, int64_t bytes)
{
    int64_t net = peak_change_net(share, -bytes);
    return UNLIKELY(PEAK_LOAD(peak->publishes_losses)) &&
           PEAK_LOAD(share->published) - net > PEAK_LOAD(peak->batch);
}

#endif

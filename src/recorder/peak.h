/* Follows a process's heap to its peak.
 *
 * A thread that is alone checks every allocation, so the peak is exact. Several threads publish
 * their net change in batches, small enough to keep within LEDGER_PEAK_MARGIN_DIVISOR.
 */
#ifndef RECORDER_PEAK_H
#define RECORDER_PEAK_H

#include "recorder/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PEAK_ALONE INT64_MAX

/* One thread's part. Only it writes `net`, but any thread may publish for it. */
struct peak_share {
    _Atomic int64_t net, published;
    struct peak_share *next, *previous;
};

struct peak {
    _Atomic uint64_t *highest; /* In the ledger. */
    _Atomic int64_t batch;     /* Or PEAK_ALONE. */
    _Atomic uint32_t threads_allowed_for;
    uint32_t threads;
    struct peak_share *shares;
    _Alignas(64) _Atomic int64_t total; /* What all threads have published. */
};

/* The caller holds the process's lock. */
void peak_join(struct peak *peak, struct peak_share *share);
void peak_leave(struct peak *peak, struct peak_share *share);

void peak_publish(struct peak *peak, struct peak_share *share);

/* Raises a peak that several threads may be raising. */
void peak_raise(_Atomic uint64_t *highest, int64_t bytes);

/* Unless it says otherwise, every access is relaxed: a stale value only delays a batch. */
#define PEAK_LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)

static ALWAYS_INLINE int64_t peak_change_net(struct peak_share *share, int64_t bytes)
{
    int64_t net = PEAK_LOAD(share->net) + bytes;
    atomic_store_explicit(&share->net, net, memory_order_relaxed);
    return net;
}

/* Both return whether the caller must now call peak_publish(), so that they need call nothing. */
static ALWAYS_INLINE bool peak_add(struct peak *peak, struct peak_share *share, int64_t bytes)
{
    int64_t net = peak_change_net(share, bytes);
    int64_t batch = PEAK_LOAD(peak->batch);
    if (UNLIKELY(batch != PEAK_ALONE))
        return net - PEAK_LOAD(share->published) > batch;
    /* Pairs with peak_publish() by an arriving thread, so that no byte is counted twice. */
    int64_t total = atomic_load_explicit(&peak->total, memory_order_acquire);
    int64_t heap = total + net - PEAK_LOAD(share->published);
    if (heap > (int64_t)PEAK_LOAD(*peak->highest))
        atomic_store_explicit(peak->highest, heap, memory_order_release);
    return false;
}

static ALWAYS_INLINE bool peak_subtract(struct peak *peak, struct peak_share *share, int64_t bytes)
{
    int64_t net = peak_change_net(share, -bytes);
    return PEAK_LOAD(share->published) - net > PEAK_LOAD(peak->batch);
}

#endif

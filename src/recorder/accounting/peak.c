#include "recorder/accounting/peak.h"

#include "ledger/layout.h"

#include <stddef.h>

enum { MOST_THREADS_ASKED = 64 };

/* Unpublished bytes can hide a true peak and prop up a false one, so they count twice. */
static int64_t batch_for(struct peak *peak)
{
    uint64_t threads = PEAK_LOAD(peak->threads_allowed_for);
    if (threads <= 1)
        return 0;
    return (int64_t)(PEAK_LOAD(*peak->highest) / (threads * 2 * LEDGER_PEAK_MARGIN_DIVISOR));
}

void peak_raise(_Atomic uint64_t *highest, int64_t bytes)
{
    uint64_t seen = PEAK_LOAD(*highest);
    while (bytes > (int64_t)seen && !atomic_compare_exchange_weak(highest, &seen, bytes)) {
    }
}

/* Returns the net that it published. */
static int64_t publish(struct peak *peak, struct peak_share *share)
{
    int64_t published = share->published, net;
    while ((net = share->net) != published)
        if (atomic_compare_exchange_strong(&share->published, &published, net)) {
            peak->total += net - published;
            break;
        }
    return net;
}

/* Publishes for every thread, and returns the heap. Threads that go on meanwhile can make either
 * the sum or the total too high, but for different reasons, so the lower one counts. */
static int64_t collect(struct peak *peak)
{
    int64_t sum = peak->departed;
    for (struct peak_share *share = peak->shares; share; share = share->next) {
        int64_t net = publish(peak, share);
        /* Its thread may have allocated while it still saw room under the old figure. */
        sum += share->net > net ? publish(peak, share) : net;
    }
    int64_t total = peak->total;
    return sum < total ? sum : total;
}

static void raise_to_heap(struct peak *peak, uint32_t raiser)
{
    /* Read first, since it is only cleared once no loss is left in the total. */
    bool asks = peak->asks_for_losses;
    peak_raise(peak->highest, asks ? collect(peak) : peak->total);
    /* The first to finish clears it, so a thread that stays stopped in here slows nobody. */
    atomic_compare_exchange_strong(&peak->raiser, &raiser, 0);
}

void peak_settle(struct peak *peak)
{
    raise_to_heap(peak, peak->raiser);
}

void peak_publish(struct peak *peak, struct peak_share *share)
{
    publish(peak, share);
    if (peak->total <= (int64_t)PEAK_LOAD(*peak->highest))
        return;
    int64_t batch = PEAK_LOAD(peak->batch);
    raise_to_heap(peak, ++peak->raiser);
    /* If a thread came or went meanwhile, its batch stands. */
    int64_t wider = batch_for(peak);
    if (wider > batch + batch / 8)
        atomic_compare_exchange_strong(&peak->batch, &batch, wider);
}

/* An idle thread would keep a batch that is too large for the new number of threads. */
static void allow_for(struct peak *peak, uint32_t threads)
{
    peak->asks_for_losses = true;
    peak->publishes_losses = threads > MOST_THREADS_ASKED;
    peak->threads_allowed_for = threads;
    peak->batch = batch_for(peak);
    peak->others = threads == 1 ? peak->departed : PEAK_SHARED;
    raise_to_heap(peak, ++peak->raiser);
    peak->asks_for_losses = !peak->publishes_losses;
}

void peak_join(struct peak *peak, struct peak_share *share)
{
    share->previous = NULL;
    share->next = peak->shares;
    if (share->next)
        share->next->previous = share;
    peak->shares = share;
    uint32_t allowed_for = PEAK_LOAD(peak->threads_allowed_for);
    peak->departed -= share->net;
    if (++peak->threads == 1)
        allow_for(peak, 1);
    else if (peak->threads > allowed_for)
        allow_for(peak, 2 * allowed_for);
    else
        peak_publish(peak, share); /* Another thread's sum may have missed this share. */
}

void peak_leave(struct peak *peak, struct peak_share *share)
{
    /* First, or a sum that misses this share and the total could both lack its loss. */
    publish(peak, share);
    peak->departed += share->net;
    *(share->previous ? &share->previous->next : &peak->shares) = share->next;
    if (share->next)
        share->next->previous = share->previous;
    peak_publish(peak, share);
    uint32_t allowed_for = PEAK_LOAD(peak->threads_allowed_for);
    if (--peak->threads <= 1)
        allow_for(peak, 1);
    else if (peak->threads <= allowed_for / 4)
        allow_for(peak, allowed_for / 2);
}

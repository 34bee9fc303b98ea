#include "recorder/peak.h"

#include "ledger/layout.h"

#include <stddef.h>

/* Unpublished bytes can hide a true peak and prop up a false one, so they count twice. */
static int64_t batch_for(struct peak *peak)
{
    uint64_t threads = PEAK_LOAD(peak->threads_allowed_for);
    if (threads <= 1)
        return PEAK_ALONE;
    return (int64_t)(PEAK_LOAD(*peak->highest) / (threads * 2 * LEDGER_PEAK_MARGIN_DIVISOR));
}

void peak_raise(_Atomic uint64_t *highest, int64_t bytes)
{
    uint64_t seen = PEAK_LOAD(*highest);
    while (bytes > (int64_t)seen && !atomic_compare_exchange_weak(highest, &seen, bytes)) {
    }
}

void peak_publish(struct peak *peak, struct peak_share *share)
{
    int64_t net = PEAK_LOAD(share->net);
    int64_t change = net - atomic_exchange(&share->published, net);
    int64_t total = atomic_fetch_add(&peak->total, change) + change;
    if (total <= (int64_t)PEAK_LOAD(*peak->highest))
        return;
    int64_t batch = PEAK_LOAD(peak->batch);
    peak_raise(peak->highest, total);
    /* If a thread came or went meanwhile, its batch stands. */
    int64_t wider = batch_for(peak);
    if (batch != PEAK_ALONE && wider != PEAK_ALONE && wider > batch + batch / 8)
        atomic_compare_exchange_strong(&peak->batch, &batch, wider);
}

/* An idle thread would keep a batch that is too large for the new number of threads. */
static void allow_for(struct peak *peak, uint32_t threads)
{
    atomic_store(&peak->threads_allowed_for, threads);
    atomic_store(&peak->batch, batch_for(peak));
    for (struct peak_share *share = peak->shares; share; share = share->next)
        if (PEAK_LOAD(share->net) < PEAK_LOAD(share->published))
            peak_publish(peak, share);
    /* Losses went first, or the total could pass a height that the heap never had. */
    for (struct peak_share *share = peak->shares; share; share = share->next)
        peak_publish(peak, share);
}

void peak_join(struct peak *peak, struct peak_share *share)
{
    share->previous = NULL;
    share->next = peak->shares;
    if (share->next)
        share->next->previous = share;
    peak->shares = share;
    uint32_t allowed_for = PEAK_LOAD(peak->threads_allowed_for);
    if (++peak->threads > allowed_for)
        allow_for(peak, allowed_for ? 2 * allowed_for : 1);
}

void peak_leave(struct peak *peak, struct peak_share *share)
{
    peak_publish(peak, share);
    *(share->previous ? &share->previous->next : &peak->shares) = share->next;
    if (share->next)
        share->next->previous = share->previous;
    uint32_t allowed_for = PEAK_LOAD(peak->threads_allowed_for);
    if (--peak->threads <= 1)
        allow_for(peak, 1);
    else if (peak->threads <= allowed_for / 4)
        allow_for(peak, allowed_for / 2);
}

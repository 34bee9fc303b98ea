/* Defers a leak scan's signals while a thread holds the lock or is inside realloc. */
#ifndef RECORDER_SUPPORT_DEFERRAL_H
#define RECORDER_SUPPORT_DEFERRAL_H

#include "recorder/support/tls.h"

#include <stdatomic.h>

/* In a handler: whether a scan would find this thread in the middle of a change. The signal is then
 * raised again when that is over. */
bool deferral_takes(int signal);
COLD void deferral_raise(void);

static ALWAYS_INLINE void deferral_catch_up(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(tls.deferred_signal))
        deferral_raise();
}

/* Around a realloc, during which a scan could see neither block's pointers. */
static ALWAYS_INLINE void deferral_begin(const void *old)
{
    tls.moved = old;
    tls.moves++;
    atomic_signal_fence(memory_order_seq_cst);
}

static ALWAYS_INLINE void *deferral_end(void *block)
{
    atomic_signal_fence(memory_order_seq_cst);
    tls.moves--;
    deferral_catch_up();
    return block;
}

#endif

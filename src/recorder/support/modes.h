/* One word says whether the hooks have more to do than book each call, so that they test once. */
#ifndef RECORDER_SUPPORT_MODES_H
#define RECORDER_SUPPORT_MODES_H

#include "recorder/support/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

enum {
    MODE_SINKS = 7,        /* A bit for each sink of events that is in use. */
    MODE_UNBOUND = 1 << 3, /* The hooks have nothing to forward to yet. */
    MODE_SAMPLED = 1 << 4,
    /* Hooks may ask sampling_passes(). If the allocator's entry points call one another, a block
     * that the outer hook let by would get a second draw in the inner one. */
    MODE_SHORTCUT = 1 << 5,
    /* From here up, it counts the threads whose new blocks are ignored, after __lsan_disable(). */
    MODE_LSAN_DISABLED = 1 << 6,
};

extern INTERNAL _Atomic uint32_t modes;

/* A call that races with a change may fall on either side of it. */
static ALWAYS_INLINE bool modes_any(uint32_t bits)
{
    return RACY(modes) & bits;
}

static ALWAYS_INLINE bool modes_are_plain(void)
{
    return !modes_any(~(uint32_t)MODE_SHORTCUT);
}

/* With the shortcut, and nothing else. */
static ALWAYS_INLINE bool modes_are_sampled(void)
{
    /* Read afresh, so that the test before it needs no register. */
    atomic_signal_fence(memory_order_acquire);
    return LIKELY(RACY(modes) == (MODE_SAMPLED | MODE_SHORTCUT));
}

static inline void modes_set(uint32_t bit, bool is_on)
{
    if (is_on)
        modes |= bit;
    else
        modes &= ~bit;
}

#endif

/* Fetches a block's neighbours, and their entries in the shadow, before they are needed.
 *
 * They are often the next to come or go, though in no order that the processor could follow by
 * itself. Untraced, it would run ahead and wait for several of them at once; a hook's instructions
 * keep those waits apart.
 */
#ifndef RECORDER_ACCOUNTING_NEIGHBOURS_H
#define RECORDER_ACCOUNTING_NEIGHBOURS_H

#include "recorder/accounting/shadow.h"

static ALWAYS_INLINE void neighbours_fetch_lines(const void *middle, intptr_t each_side)
{
    enum { LINE = 64 };
#pragma GCC unroll 9
    for (intptr_t line = -each_side; line <= each_side; line++)
        __builtin_prefetch((const void *)((uintptr_t)middle + line * LINE), 1);
}

static ALWAYS_INLINE void neighbours_fetch(const void *block, const uint64_t *slot)
{
    enum { HEAP_LINES = 4, SHADOW_LINES = 2 };
    neighbours_fetch_lines(slot, SHADOW_LINES);
    /* Relaxed: it is only a hint. */
    if (atomic_load_explicit(&shadow.is_scattered, memory_order_relaxed))
        neighbours_fetch_lines(block, HEAP_LINES);
}

#endif

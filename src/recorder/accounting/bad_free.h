/* Notes in the ledger a free of a pointer that is no live block's, until the allocator returns.
 *
 * If the allocator ends the program instead, the note stays, so no signal handler is needed. Any
 * thread may call in, from inside a hook.
 */
#ifndef RECORDER_ACCOUNTING_BAD_FREE_H
#define RECORDER_ACCOUNTING_BAD_FREE_H

#include "recorder/support/tls.h"

/* A hook is named by one of these, or by the address of its struct entry. A realloc adds the last.
 */
enum { HOOK_OF_FREE = 0, HOOK_OF_PYTHON = 2, HOOK_RESIZES = 1 };
enum { HOOK_SHIFT = 48 };

/* Call before the allocator gets a block back. It may pass the block on to another hook, for which
 * that is no second free. */
static ALWAYS_INLINE void bad_free_hand_on(const void *block, uintptr_t hook)
{
    tls.handed_on = (uintptr_t)block ^ hook << HOOK_SHIFT;
}

/* Whether another hook has just given the allocator this block. No free calls a realloc. */
static ALWAYS_INLINE bool bad_free_is_passed_on(const void *block, uintptr_t hook)
{
    uintptr_t outer = tls.handed_on ^ (uintptr_t)block;
    return !(outer << (64 - HOOK_SHIFT)) && outer != hook << HOOK_SHIFT &&
           (outer >> HOOK_SHIFT & HOOK_RESIZES || !(hook & HOOK_RESIZES));
}

/* After a realloc, since a free of the old block is then a second one. */
static ALWAYS_INLINE void bad_free_take_back(void)
{
    tls.handed_on = 0;
}

/* Hands on too, for any pointer, before it is taken from the shadow. Unless it returns zero, pass
 * the result to bad_free_end() after the allocator, which must not throw. */
uint32_t bad_free_begin(const void *block, uintptr_t hook);
COLD void bad_free_end(uint32_t serial);

#endif

/* Changes an account. Only its thread does, so no change needs a lock or an atomic instruction.
 *
 * An amount is stored whole, in one instruction, so a kill never parts its blocks from its bytes.
 */
#ifndef RECORDER_ACCOUNTING_ACCOUNT_H
#define RECORDER_ACCOUNTING_ACCOUNT_H

#include "ledger/layout.h"
#include "recorder/support/compiler.h"

typedef uint64_t amount_vector __attribute__((vector_size(16), may_alias));

#define AMOUNT(amount) (*(amount_vector *)&(amount))

extern INTERNAL const uint64_t account_one;

/* An account saves its value when first changed after a new peak, so no peak needs a copy.
 * Returns the peak that it saw. */
static ALWAYS_INLINE uint64_t account_change(struct ledger_account *account, _Atomic uint64_t *peak,
                                             struct ledger_amount *side, uint64_t blocks,
                                             uint64_t bytes)
{
    /* Relaxed: a change that races with a new peak may fall on either side of it. */
    uint64_t epoch = atomic_load_explicit(peak, memory_order_relaxed);
    if (UNLIKELY(account->epoch != epoch)) {
        AMOUNT(account->at_peak) = AMOUNT(account->allocated) - AMOUNT(account->freed);
        /* The fences keep the stores in this order for whoever reads after a kill. */
        atomic_signal_fence(memory_order_release);
        account->epoch = epoch;
        atomic_signal_fence(memory_order_release);
    }
    /* From memory, the one goes into the vector in a single instruction. */
    bool is_one = __builtin_constant_p(blocks) && blocks == 1;
    AMOUNT(*side) += (amount_vector){bytes, is_one ? account_one : blocks};
    return epoch;
}

#endif

/* Books the usual allocation and the usual free, inside the busiest hooks.
 *
 * They call nothing, and so save few registers. They look before they change anything, and leave
 * whatever is rare to blocks.h.
 */
#ifndef RECORDER_ACCOUNTING_FAST_PATH_H
#define RECORDER_ACCOUNTING_FAST_PATH_H

#include "recorder/accounting/bad_free.h"
#include "recorder/accounting/blocks.h"
#include "recorder/accounting/neighbours.h"

/* Call before the allocator, whose own work then hides this chain of loads. While the memo
 * rests, it guesses no record, and starts the first loads of the unwind. */
static ALWAYS_INLINE struct memo_guess fast_path_guess(size_t size, enum ledger_call call)
{
    const struct thread *thread = tls.ready;
    struct position at = {CALLER};
    if (LIKELY(thread && !thread->memo.rest))
        return memo_guess(&thread->memo, at, call, size);
    if (thread)
        rule_cache_prefetch_leaf(&thread->unwinder.rules, arch_strip_return_address(at.pc));
    return (struct memo_guess){0};
}

/* As blocks_allocated(). It reads its caller's registers again if it fails, rather than keep them.
 */
static ALWAYS_INLINE void *fast_path_allocated(void *block, size_t size, enum ledger_call call,
                                               struct memo_guess guess)
{
    struct thread *thread = LIKELY(guess.record) ? thread_try_enter() : NULL;
    if (LIKELY(thread)) {
        uint64_t *slot = blocks_plain_slot(thread, block, size);
        if (LIKELY(slot)) {
            neighbours_fetch(block, slot);
            if (LIKELY(memo_confirm(&thread->memo, guess, (struct position){CALLER}, call) &&
                       shadow_is_vacant(slot) && !image_is_paused(thread->image))) {
                struct attribution attribution = {guess.record->account, guess.record->site};
                return blocks_book_and_leave(thread, slot, block, size,
                                             attribution_checked(thread, call, attribution));
            }
        }
        thread_leave_own(thread);
    }
    return blocks_allocated(block, size, call, CALLER);
}

/* Returns the slot of a block that needs no more than to be cleared, or NULL. */
static ALWAYS_INLINE uint64_t *fast_path_entry(const void *block, uint64_t *entry)
{
    uint64_t *slot = LIKELY(!shadow.sparse) ? shadow_find(block, 0) : NULL;
    *entry = LIKELY(slot) ? *slot : 0;
    if (LIKELY(slot))
        neighbours_fetch(block, slot);
    return slot;
}

/* Enters the thread and returns its account for an entry's block, or does nothing and fails. */
static ALWAYS_INLINE struct ledger_account *fast_path_enter_account(uint64_t entry,
                                                                    struct thread **thread)
{
    *thread = thread_try_enter();
    if (UNLIKELY(!*thread))
        return NULL;
    struct ledger_account *account = attribution_known_account(*thread, shadow_entry_site(entry));
    if (LIKELY(account && !peak_is_rising(&(*thread)->process->peak)))
        return account;
    thread_leave_own(*thread);
    return NULL;
}

/* After fast_path_enter_account(). If it fails, call blocks_publish_and_leave(). */
static ALWAYS_INLINE bool fast_path_free_and_leave(struct thread *thread,
                                                   struct ledger_account *account, uint64_t entry,
                                                   bool temporary)
{
    struct ledger_amount amount = {1, entry >> 32};
    return blocks_try_leave(thread, attribution_add_free(thread, account, amount, temporary));
}

enum fast_free { FAST_FREE_DECLINED, FAST_FREE_DONE, FAST_FREE_UNPUBLISHED };

/* Books a free, or does nothing. After FAST_FREE_UNPUBLISHED, call blocks_publish_and_leave(). */
static ALWAYS_INLINE enum fast_free fast_path_free(const void *block, uintptr_t hook, uintptr_t pc,
                                                   struct thread **thread)
{
    uint64_t entry, *slot = fast_path_entry(block, &entry);
    struct ledger_account *account = LIKELY(slot) ? fast_path_enter_account(entry, thread) : NULL;
    if (UNLIKELY(!account))
        return FAST_FREE_DECLINED;
    *slot = shadow_mark(block, pc);
    bad_free_hand_on(block, hook);
    return fast_path_free_and_leave(*thread, account, entry, block == tls.last_block)
               ? FAST_FREE_DONE
               : FAST_FREE_UNPUBLISHED;
}

#endif

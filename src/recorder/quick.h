/* Books the usual allocation and the usual free, inside the busiest hooks.
 *
 * They call nothing, and so save few registers. They look before they change anything, and leave
 * whatever is rare to blocks.h.
 */
#ifndef RECORDER_QUICK_H
#define RECORDER_QUICK_H

#include "recorder/account.h"
#include "recorder/blocks.h"
#include "recorder/postings.h"
#include "recorder/sampling.h"

/* Both return whether the thread's share must be published. */
static ALWAYS_INLINE bool post_allocation(struct thread *thread, struct ledger_account *account,
                                          struct ledger_amount amount)
{
    struct peak *peak = &thread->process->peak;
    account_change(account, peak->highest, &account->allocated, amount.blocks, amount.bytes);
    return peak_add(peak, &thread->share, (int64_t)amount.bytes);
}

static ALWAYS_INLINE bool post_free(struct thread *thread, struct ledger_account *account,
                                    struct ledger_amount amount, bool temporary)
{
    struct peak *peak = &thread->process->peak;
    account_change(account, peak->highest, &account->freed, amount.blocks, amount.bytes);
    account->temporary += temporary ? amount.blocks : 0;
    return peak_subtract(peak, &thread->share, (int64_t)amount.bytes);
}

/* Returns `block`. */
void *blocks_publish_and_leave(void *block, struct thread *thread);

/* Returns the entry for a new block that needs no more than to be stored, or NULL. */
static ALWAYS_INLINE uint64_t *quick_slot(const void *block, size_t size)
{
    uint64_t *slot = shadow_slot(shadow_key(block, size));
    if (UNLIKELY(!slot || !block || block == tls.last_block || (size >> 32 | sampling_interval)))
        return NULL;
    shadow_prefetch_around(slot);
    return slot;
}

static ALWAYS_INLINE void *quick_book_and_leave(struct thread *thread, uint64_t *slot, void *block,
                                                size_t size, struct posting posting)
{
    *slot = shadow_entry(block, size, posting.site);
    tls.last_block = block;
    if (UNLIKELY(post_allocation(thread, posting.account, (struct ledger_amount){1, size})))
        return blocks_publish_and_leave(block, thread);
    thread_leave_own(thread);
    return block;
}

/* As blocks_allocated(). It reads its caller's registers again if it fails, rather than keep them.
 */
static ALWAYS_INLINE void *quick_allocated(void *block, size_t size, enum ledger_call call)
{
    uint64_t *slot = quick_slot(block, size);
    struct thread *thread = LIKELY(slot) ? thread_try_enter() : NULL;
    if (LIKELY(thread)) {
        const struct memo_record *record =
            memo_guess(&thread->memo, (struct position){CALLER}, call);
        if (LIKELY(record && !*slot && !process_is_paused(thread->process))) {
            struct posting posting = {record->account, record->site};
            return quick_book_and_leave(thread, slot, block, size,
                                        postings_checked(thread, call, posting));
        }
        thread_leave_own(thread);
    }
    return blocks_allocated(block, size, call, CALLER);
}

/* Returns the entry of a block that needs no more than to be cleared, or NULL. */
static ALWAYS_INLINE uint64_t *quick_entry(const void *block)
{
    uint64_t *slot = LIKELY(!shadow.sparse) ? shadow_find(block, 0) : NULL;
    if (LIKELY(slot))
        shadow_prefetch_around(slot);
    return slot;
}

/* Enters the thread and returns its account for an entry's block, or does nothing and fails. */
static ALWAYS_INLINE struct ledger_account *quick_enter_account(uint64_t entry,
                                                                struct thread **thread)
{
    *thread = thread_try_enter();
    if (UNLIKELY(!*thread))
        return NULL;
    struct ledger_account *account = postings_known_account(*thread, shadow_entry_site(entry));
    if (UNLIKELY(!account))
        thread_leave_own(*thread);
    return account;
}

#endif

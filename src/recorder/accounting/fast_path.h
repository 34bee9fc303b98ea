/* Books the usual allocation and the usual free, inside the busiest hooks.
 *
 * They call nothing, and so save few registers. They look before they change anything, and leave
 * whatever is rare to blocks.h.
 */
#ifndef RECORDER_ACCOUNTING_FAST_PATH_H
#define RECORDER_ACCOUNTING_FAST_PATH_H

#include "recorder/accounting/bad_free.h"
#include "recorder/accounting/blocks.h"

/* A block's neighbours are often the next to come or go, though in no order that the processor
 * could follow by itself. Untraced, it would run ahead and wait for several of them at once; a
 * hook's instructions keep those waits apart. */
static ALWAYS_INLINE void fast_path_prefetch(const void *block, const uint32_t *slot)
{
    enum { LINE = 64, HEAP_LINES = 4 };
    if (LIKELY(!RACY(shadow.is_scattered)))
        return;
    __builtin_prefetch((const void *)((uintptr_t)slot - LINE), 1);
    __builtin_prefetch((const void *)((uintptr_t)slot + LINE), 1);
#pragma GCC unroll 9
    for (intptr_t line = -HEAP_LINES; line <= HEAP_LINES; line++)
        __builtin_prefetch((const void *)((uintptr_t)block + line * LINE), 1);
}

/* After FAST_UNPUBLISHED, call blocks_publish_and_leave(). */
enum fast_outcome { FAST_DECLINED, FAST_DONE, FAST_UNPUBLISHED };

/* Books a new block, or leaves it to blocks_allocated(). Its caller's frame pointer is at `fp`. */
static ALWAYS_INLINE enum fast_outcome fast_path_try_allocated(void *block, size_t size,
                                                               unsigned call, uintptr_t pc,
                                                               uintptr_t sp, const uintptr_t *fp,
                                                               struct thread **entered)
{
    struct thread *thread = *entered = thread_try_enter();
    if (UNLIKELY(!thread))
        return FAST_DECLINED;
    const struct memo_record *record = memo_guess(&thread->memo, call, size, pc, sp, fp);
    struct shadow_leaf *leaf = LIKELY(record) ? blocks_plain_leaf(thread, block, size) : NULL;
    if (UNLIKELY(!leaf)) {
        thread_leave_own(thread);
        return FAST_DECLINED;
    }
    struct attribution attribution =
        attribution_checked(thread, call, (struct attribution){record->account, record->site});
    uint32_t head = record->head;
    if (call & PYTHON_CALL) {
        attribution = attribution_with_python(thread, attribution.site, call);
        head = shadow_head_of_site(attribution.site);
    }
    bool fits = !(call & PYTHON_CALL) || attribution.site < SHADOW_PLAIN_SITES;
    uint32_t *slot = LIKELY(fits) ? shadow_put_plain(leaf, block, size, head) : NULL;
    if (UNLIKELY(!slot)) {
        thread_leave_own(thread);
        return FAST_DECLINED;
    }
    fast_path_prefetch(block, slot);
    return blocks_book_and_try_leave(thread, block, size, attribution.account) ? FAST_DONE
                                                                               : FAST_UNPUBLISHED;
}

/* As blocks_allocated(). */
static ALWAYS_INLINE void *fast_path_allocated(void *block, size_t size, unsigned call)
{
    struct thread *thread;
    uintptr_t sp = (uintptr_t)ARCH_CALLER_SP();
    OPAQUE(sp);
    enum fast_outcome outcome = fast_path_try_allocated(block, size, call, CALLER_PC, sp,
                                                        __builtin_frame_address(0), &thread);
    if (LIKELY(outcome == FAST_DONE))
        return block;
    return outcome == FAST_UNPUBLISHED ? blocks_publish_and_leave(block, thread)
                                       : blocks_allocated(block, size, call, CALLER);
}

/* Enters the thread and returns its account for a site, or does nothing and fails. */
static ALWAYS_INLINE struct ledger_account *fast_path_enter_account(uint32_t site,
                                                                    struct thread **thread)
{
    *thread = thread_try_enter();
    if (UNLIKELY(!*thread))
        return NULL;
    struct ledger_account *account = attribution_known_account(*thread, site);
    if (LIKELY(account && !peak_is_rising(&(*thread)->process->peak)))
        return account;
    thread_leave_own(*thread);
    return NULL;
}

/* After fast_path_enter_account(). If it fails, call blocks_publish_and_leave(). */
static ALWAYS_INLINE bool fast_path_free_and_leave(struct thread *thread,
                                                   struct ledger_account *account, size_t size,
                                                   bool temporary)
{
    struct ledger_amount amount = {.blocks = 1, .bytes = size};
    return blocks_try_leave(thread, attribution_add_free(thread, account, amount, temporary));
}

/* Books a free, or finds that a hook further out has, or does nothing. The shadow must not be
 * sparse. */
static ALWAYS_INLINE enum fast_outcome
fast_path_free_unsampled(const void *block, uintptr_t hook, uint32_t mark, struct thread **thread)
{
    struct shadow_plain found = shadow_find_plain(block);
    if (UNLIKELY(!found.slot))
        return found.is_absent && bad_free_is_passed_on(block, hook) ? FAST_DONE : FAST_DECLINED;
    struct ledger_account *account = fast_path_enter_account(found.site, thread);
    if (UNLIKELY(!account))
        return FAST_DECLINED;
    *found.slot = mark;
    fast_path_prefetch(block, found.slot);
    bad_free_hand_on(block, hook);
    return fast_path_free_and_leave(*thread, account, found.size, block == tls.last_block)
               ? FAST_DONE
               : FAST_UNPUBLISHED;
}

/* The same for any shadow. */
static ALWAYS_INLINE enum fast_outcome fast_path_free(const void *block, uintptr_t hook,
                                                      uint32_t mark, struct thread **thread)
{
    return shadow.sparse ? FAST_DECLINED : fast_path_free_unsampled(block, hook, mark, thread);
}

/* Takes a block that is about to be resized out of the shadow, unless the slot is NULL. */
static ALWAYS_INLINE struct shadow_plain fast_path_detach(const void *block, uint32_t mark)
{
    struct shadow_plain found = {0};
    if (LIKELY(!shadow.sparse))
        found = shadow_find_plain(block);
    if (LIKELY(found.slot))
        *found.slot = mark;
    return found;
}

/* Books the end of such a block, once it has been resized. Returns `block`. */
static ALWAYS_INLINE void *fast_path_resized(const void *old, struct shadow_plain found,
                                             bool temporary, bool is_gone, void *block)
{
    struct thread *thread;
    struct ledger_account *account =
        LIKELY(is_gone) ? fast_path_enter_account(found.site, &thread) : NULL;
    if (LIKELY(account))
        return fast_path_free_and_leave(thread, account, found.size, temporary)
                   ? block
                   : blocks_publish_and_leave(block, thread);
    struct detached_block detached = {old, {found.size, found.site, SHADOW_LIVE}, temporary};
    (is_gone ? blocks_detached_was_freed : blocks_detached_was_kept)(&detached);
    return block;
}

#endif

#include "recorder/blocks.h"

#include "recorder/account.h"
#include "recorder/postings.h"
#include "recorder/sampling.h"

/* The usual allocation and the usual free call nothing, and so save few registers. They look
 * before they change anything, and leave whatever is rare to the general way by a tail call. */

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

static void publish(struct thread *thread)
{
    peak_publish(&thread->process->peak, &thread->share);
}

static void post_any_free(struct thread *thread, struct shadow_block freed, bool temporary)
{
    if (freed.site > thread->process->site_base &&
        post_free(thread, postings_account(thread, freed.site), sampling_weigh(freed.size),
                  temporary))
        publish(thread);
}

/* An entry is overwritten when a hook further in has just booked the same block, which is then
 * taken back, or when its block was freed unseen. */
static void retire(struct thread *thread, struct shadow_block replaced, bool just_booked)
{
    if (!replaced.flags || replaced.site <= thread->process->site_base)
        return;
    if (!just_booked) {
        post_any_free(thread, replaced, false);
        return;
    }
    struct ledger_amount amount = sampling_weigh(replaced.size);
    struct peak *peak = &thread->process->peak;
    struct ledger_account *account = postings_account(thread, replaced.site);
    account_change(account, peak->highest, &account->allocated, -amount.blocks, -amount.bytes);
    if (peak_subtract(peak, &thread->share, (int64_t)amount.bytes))
        publish(thread);
}

/* Without a site the block is only entered, since a leak scan must follow its pointers. */
static void book_block(struct thread *thread, const void *block, size_t size,
                       struct posting posting)
{
    struct shadow_block replaced;
    if (!shadow_put(block, (struct shadow_block){size, posting.site, SHADOW_LIVE}, &replaced)) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return;
    }
    retire(thread, replaced, false);
    if (posting.site && post_allocation(thread, posting.account, sampling_weigh(size)))
        publish(thread);
}

static void note_skipped(struct ledger_image *image)
{
    if (!(image->flags & LEDGER_IMAGE_SKIPPED))
        image->flags |= LEDGER_IMAGE_SKIPPED;
}

static NOINLINE void *book_generally(void *block, size_t size, enum ledger_call call, uintptr_t pc,
                                     uintptr_t sp, uintptr_t fp)
{
    struct thread *thread = block ? thread_enter() : NULL;
    if (!thread)
        return block;
    if (!shadow_surely_lacks(block))
        retire(thread, shadow_take(block), block == tls.last_block);
    if (process_is_paused(thread->process)) {
        note_skipped(thread->process->image.shared);
        if (!sampling_interval)
            book_block(thread, block, size, (struct posting){0});
    } else if (!sampling_interval || sampling_picks(size)) {
        book_block(thread, block, size, postings_find(thread, (struct position){pc, sp, fp}, call));
    }
    tls.last_block = block;
    thread_leave(thread);
    return block;
}

static NOINLINE void *publish_and_leave(void *block, struct thread *thread)
{
    publish(thread);
    thread_leave(thread);
    return block;
}

void *blocks_allocated(void *block, size_t size, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                       uintptr_t fp)
{
    uint64_t *slot = shadow_slot(shadow_key(block, size));
    __builtin_prefetch(slot, 1);
    if (UNLIKELY(!slot || !block || block == tls.last_block || (size >> 32 | sampling_interval)))
        return book_generally(block, size, call, pc, sp, fp);
    struct thread *thread = thread_try_enter();
    if (UNLIKELY(!thread))
        return book_generally(block, size, call, pc, sp, fp);
    const struct memo_record *record =
        memo_find(&thread->memo, (struct position){pc, sp, fp}, call);
    if (UNLIKELY(!record || *slot || process_is_paused(thread->process))) {
        thread_leave_own(thread);
        return book_generally(block, size, call, pc, sp, fp);
    }

    struct posting posting =
        postings_checked(thread, call, (struct posting){record->account, record->site});
    *slot = shadow_entry(block, size, posting.site);
    tls.last_block = block;
    if (UNLIKELY(post_allocation(thread, posting.account, (struct ledger_amount){1, size})))
        return publish_and_leave(block, thread);
    thread_leave_own(thread);
    return block;
}

void blocks_detached_was_freed(const struct detached_block *detached)
{
    struct shadow_block freed = detached->description;
    if (freed.flags & SHADOW_WATCHED)
        process_note_unload();
    /* Freeing what it inherited must not cost a forked child an image. */
    const struct process *process = process_current();
    struct thread *thread = process && freed.site > process->site_base ? thread_enter() : NULL;
    if (thread) {
        post_any_free(thread, freed, detached->temporary);
        thread_leave(thread);
    }
}

void blocks_freeing(const void *block)
{
    if (!block)
        return;
    struct detached_block detached = {block, shadow_take(block), block == tls.last_block};
    blocks_detached_was_freed(&detached);
}

static NOINLINE void free_generally(void *block, void (*release)(void *))
{
    blocks_freeing(block);
    release(block);
}

static NOINLINE void publish_and_free(void *block, void (*release)(void *), struct thread *thread)
{
    release(publish_and_leave(block, thread));
}

void blocks_free(void *block, void (*release)(void *))
{
    uint64_t *slot = shadow_find(block, 0);
    struct thread *thread = LIKELY(slot && !shadow.sparse) ? thread_try_enter() : NULL;
    if (UNLIKELY(!thread)) {
        free_generally(block, release);
        return;
    }
    uint64_t entry = *slot;
    struct ledger_account *account = postings_known_account(thread, shadow_entry_site(entry));
    if (UNLIKELY(!account)) {
        thread_leave_own(thread);
        free_generally(block, release);
        return;
    }

    *slot = 0;
    if (UNLIKELY(post_free(thread, account, (struct ledger_amount){1, entry >> 32},
                           block == tls.last_block))) {
        publish_and_free(block, release, thread);
        return;
    }
    thread_leave_own(thread);
    release(block);
}

struct detached_block blocks_detach(const void *block)
{
    struct detached_block detached = {.block = block, .temporary = block == tls.last_block};
    if (block)
        detached.description = shadow_take(block);
    blocks_begin_allocation();
    return detached;
}

void blocks_detached_was_kept(const struct detached_block *detached)
{
    /* It cannot fail: the entry's leaf is there. */
    struct shadow_block replaced;
    if (detached->description.flags)
        shadow_put(detached->block, detached->description, &replaced);
}

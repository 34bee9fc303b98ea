#include "recorder/blocks.h"

#include "recorder/account.h"
#include "recorder/postings.h"
#include "recorder/sampling.h"

static ALWAYS_INLINE void post_allocation(struct thread *thread, struct ledger_account *account,
                                          struct ledger_amount amount)
{
    struct peak *peak = &thread->process->peak;
    account_change(account, peak->highest, &account->allocated, amount.blocks, amount.bytes);
    peak_add(peak, &thread->share, (int64_t)amount.bytes);
}

static ALWAYS_INLINE void post_free(struct thread *thread, uint32_t site,
                                    struct ledger_amount amount, bool temporary)
{
    if (UNLIKELY(site <= thread->process->site_base))
        return;
    struct peak *peak = &thread->process->peak;
    struct ledger_account *account = postings_account(thread, site);
    account_change(account, peak->highest, &account->freed, amount.blocks, amount.bytes);
    account->temporary += temporary ? amount.blocks : 0;
    peak_subtract(peak, &thread->share, (int64_t)amount.bytes);
}

/* An entry is overwritten when a hook further in has just booked the same block, which is then
 * taken back, or when its block was freed unseen. */
static void retire(struct thread *thread, struct shadow_block replaced, bool just_booked)
{
    if (!replaced.flags || replaced.site <= thread->process->site_base)
        return;
    struct ledger_amount amount = sampling_weigh(replaced.size);
    if (!just_booked) {
        post_free(thread, replaced.site, amount, false);
        return;
    }
    struct peak *peak = &thread->process->peak;
    struct ledger_account *account = postings_account(thread, replaced.site);
    account_change(account, peak->highest, &account->allocated, -amount.blocks, -amount.bytes);
    peak_subtract(peak, &thread->share, (int64_t)amount.bytes);
}

/* Without a site the block is only entered, since a leak scan must follow its pointers. */
static COLD void book_unusually(struct thread *thread, const void *block, size_t size,
                                struct posting posting)
{
    retire(thread, shadow_take(block), block == tls.last_block);
    struct shadow_block replaced;
    if (!shadow_put(block, (struct shadow_block){size, posting.site, SHADOW_LIVE}, &replaced)) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return;
    }
    retire(thread, replaced, false);
    if (posting.site)
        post_allocation(thread, posting.account, sampling_weigh(size));
}

static ALWAYS_INLINE void book_exactly(struct thread *thread, const void *block, size_t size,
                                       enum ledger_call call, struct position caller)
{
    uint64_t *slot = shadow_slot(shadow_key(block, size));
    __builtin_prefetch(slot, 1);
    struct posting posting = postings_find(thread, caller, call);
    if (UNLIKELY(!slot || size > UINT32_MAX || block == tls.last_block || *slot)) {
        book_unusually(thread, block, size, posting);
        return;
    }
    *slot = shadow_entry(block, size, posting.site);
    post_allocation(thread, posting.account, (struct ledger_amount){1, size});
}

static NOINLINE void book_selectively(struct thread *thread, const void *block, size_t size,
                                      enum ledger_call call, const struct position *caller)
{
    struct process *process = thread->process;
    if (process_is_paused(process)) {
        if (!(process->image.shared->flags & LEDGER_IMAGE_SKIPPED))
            process->image.shared->flags |= LEDGER_IMAGE_SKIPPED;
        if (!sampling_interval)
            book_unusually(thread, block, size, (struct posting){0});
        return;
    }
    /* A block may come through two hooks, and must have one draw. The hooks that ask
     * sampling_passes() first have left theirs to the inner hook; the others draw afresh. */
    struct shadow_block inner =
        shadow_surely_lacks(block) ? (struct shadow_block){0} : shadow_take(block);
    bool just_booked = inner.flags && block == tls.last_block;
    retire(thread, inner, just_booked);
    if (!sampling_interval || (just_booked && call <= LEDGER_CALL_REALLOC) || sampling_picks(size))
        book_unusually(thread, block, size, postings_find(thread, *caller, call));
}

void *blocks_allocated(void *block, size_t size, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                       uintptr_t fp)
{
    struct thread *thread = LIKELY(block) ? thread_enter() : NULL;
    if (UNLIKELY(!thread))
        return block;
    if (UNLIKELY(sampling_interval | process_is_paused(thread->process)))
        book_selectively(thread, block, size, call, &(struct position){pc, sp, fp});
    else
        book_exactly(thread, block, size, call, (struct position){pc, sp, fp});
    tls.last_block = block;
    thread_leave(thread);
    return block;
}

/* Freeing what it inherited must not cost a forked child an image. */
static COLD struct thread *enter_to_free(uint32_t site)
{
    const struct process *process = process_current();
    return process && site > process->site_base ? thread_enter_slowly() : NULL;
}

static ALWAYS_INLINE void book_free(uint32_t site, struct ledger_amount amount, bool temporary)
{
    struct thread *thread = thread_try_enter();
    if (UNLIKELY(!thread) && !(thread = enter_to_free(site)))
        return;
    post_free(thread, site, amount, temporary);
    thread_leave(thread);
}

void blocks_detached_was_freed(const struct detached_block *detached)
{
    struct shadow_block description = detached->description;
    if (description.flags & SHADOW_WATCHED)
        process_note_unload();
    if (description.flags)
        book_free(description.site, sampling_weigh(description.size), detached->temporary);
}

static COLD void free_unusual_block(const void *block)
{
    struct detached_block detached = {block, shadow_take(block), block == tls.last_block};
    blocks_detached_was_freed(&detached);
}

void blocks_freeing(const void *block)
{
    if (!block)
        return;
    uint64_t *slot = UNLIKELY(shadow.sparse) ? NULL : shadow_find(block, 0);
    if (UNLIKELY(!slot)) {
        free_unusual_block(block);
        return;
    }
    uint64_t entry = *slot;
    *slot = 0;
    book_free(shadow_entry_site(entry), (struct ledger_amount){1, entry >> 32},
              block == tls.last_block);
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

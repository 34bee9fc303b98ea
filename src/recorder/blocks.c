#include "recorder/blocks.h"

#include "recorder/account.h"
#include "recorder/postings.h"

static ALWAYS_INLINE void post_allocation(struct thread *thread, struct ledger_account *account,
                                          uint64_t size)
{
    struct peak *peak = &thread->process->peak;
    account_change(account, peak->highest, &account->allocated, 1, size);
    peak_add(peak, &thread->share, (int64_t)size);
}

static ALWAYS_INLINE void post_free(struct thread *thread, uint32_t site, uint64_t size,
                                    bool temporary)
{
    if (UNLIKELY(site <= thread->process->site_base))
        return;
    struct peak *peak = &thread->process->peak;
    struct ledger_account *account = postings_account(thread, site);
    account_change(account, peak->highest, &account->freed, 1, size);
    account->temporary += temporary;
    peak_subtract(peak, &thread->share, (int64_t)size);
}

/* An entry is overwritten when a hook further in has just booked the same block, which is then
 * taken back, or when its block was freed unseen. */
static void retire(struct thread *thread, const void *block, struct shadow_block replaced)
{
    if (block != tls.last_block || replaced.site <= thread->process->site_base) {
        post_free(thread, replaced.site, replaced.size, false);
        return;
    }
    struct peak *peak = &thread->process->peak;
    struct ledger_account *account = postings_account(thread, replaced.site);
    account_change(account, peak->highest, &account->allocated, -1, -replaced.size);
    peak_subtract(peak, &thread->share, (int64_t)replaced.size);
}

static COLD bool enter_unusual_block(struct thread *thread, const void *block, size_t size,
                                     uint32_t site)
{
    struct shadow_block replaced = shadow_take(block);
    if (replaced.flags)
        retire(thread, block, replaced);
    if (!shadow_put(block, (struct shadow_block){size, site, SHADOW_LIVE}, &replaced)) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return false;
    }
    if (replaced.flags)
        post_free(thread, replaced.site, replaced.size, false);
    return true;
}

void *blocks_allocated(void *block, size_t size, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                       uintptr_t fp)
{
    struct thread *thread = LIKELY(block) ? thread_enter() : NULL;
    if (UNLIKELY(!thread))
        return block;
    uint64_t *slot = shadow_slot(shadow_key(block, size));
    __builtin_prefetch(slot, 1);
    struct posting posting = postings_find(thread, (struct position){pc, sp, fp}, call);

    bool usual = slot && size <= UINT32_MAX && block != tls.last_block && !*slot;
    if (LIKELY(usual))
        *slot = shadow_entry(block, size, posting.site);
    if (LIKELY(usual) || enter_unusual_block(thread, block, size, posting.site))
        post_allocation(thread, posting.account, size);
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

static ALWAYS_INLINE void book_free(uint32_t site, uint64_t size, bool temporary)
{
    struct thread *thread = thread_try_enter();
    if (UNLIKELY(!thread) && !(thread = enter_to_free(site)))
        return;
    post_free(thread, site, size, temporary);
    thread_leave(thread);
}

void blocks_detached_was_freed(const struct detached_block *detached)
{
    struct shadow_block description = detached->description;
    if (description.flags & SHADOW_WATCHED)
        process_note_unload();
    if (description.flags)
        book_free(description.site, description.size, detached->temporary);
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
    uint64_t *slot = shadow_find(block, 0);
    if (UNLIKELY(!slot)) {
        free_unusual_block(block);
        return;
    }
    uint64_t entry = *slot;
    *slot = 0;
    book_free(shadow_entry_site(entry), entry >> 32, block == tls.last_block);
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

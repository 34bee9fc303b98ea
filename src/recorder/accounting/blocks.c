#include "recorder/accounting/blocks.h"

#include "recorder/accounting/block_sample.h"

static void publish(struct thread *thread)
{
    peak_publish(&thread->process->peak, &thread->share);
}

static void post_any_free(struct thread *thread, struct shadow_block freed, bool temporary)
{
    if (freed.site <= thread->process->site_base)
        return;
    struct ledger_account *account = attribution_known_account(thread, freed.site);
    bool locks = !account && freed.site != thread->process->unattributed_site &&
                 process_lock(thread->process);
    if (!account)
        account = locks ? attribution_any_account_locked(thread, freed.site) : thread->unattributed;
    if (peak_is_rising(&thread->process->peak))
        peak_settle(&thread->process->peak);
    bool publishes = attribution_add_free(thread, account, sampling_weigh(freed.size), temporary);
    if (locks)
        process_unlock();
    if (publishes)
        publish(thread);
}

/* An entry is overwritten when a hook further in has just booked the same block, which is then
 * taken back, or when its block was freed unseen. */
static void retire(struct thread *thread, const void *block, struct shadow_block replaced,
                   bool just_booked)
{
    if (replaced.flags & SHADOW_FOLLOWED)
        block_sample_end(thread, block, BLOCK_SAMPLE_LOST, false);
    if (!replaced.flags || replaced.site <= thread->process->site_base)
        return;
    if (!just_booked) {
        if ((uintptr_t)block % sizeof(uint64_t))
            image_note_loss(&thread->process->image, LEDGER_LOSS_UNALIGNED);
        post_any_free(thread, replaced, false);
        return;
    }
    picker_take_back(&thread->picker);
    struct ledger_amount amount = sampling_weigh(replaced.size);
    struct peak *peak = &thread->process->peak;
    struct ledger_account *account = attribution_account(thread, replaced.site);
    account_change(account, peak->highest, &account->allocated, -amount.blocks, -amount.bytes);
    if (peak_subtract(peak, &thread->share, (int64_t)amount.bytes))
        publish(thread);
}

/* Clears the way for a new block, whatever the sizes of those that had its address. */
static void retire_all(struct thread *thread, const void *block)
{
    bool just_booked = block == tls.last_block;
    for (struct shadow_block older; (older = shadow_take(block)).flags; just_booked = false)
        retire(thread, block, older, just_booked);
}

/* Without a site the block is only entered, since a leak scan must follow its pointers. */
static void enter_block(struct thread *thread, const void *block, size_t size,
                        struct attribution attribution, bool followed)
{
    struct shadow_block replaced;
    uint32_t flags = SHADOW_LIVE | (followed ? SHADOW_FOLLOWED : 0);
    if (!shadow_put(block, (struct shadow_block){size, attribution.site, flags}, &replaced)) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return;
    }
    retire(thread, block, replaced, false);
    if (attribution.site &&
        attribution_add_allocation(thread, attribution.account, sampling_weigh(size)))
        publish(thread);
}

static void book_block(struct thread *thread, const void *block, size_t size,
                       struct attribution attribution)
{
    enter_block(thread, block, size, attribution,
                block_sample_begin(thread, block, size, attribution));
}

static NOINLINE void *book_and_leave(struct thread *thread, void *block, size_t size,
                                     struct attribution attribution)
{
    retire_all(thread, block);
    book_block(thread, block, size, attribution);
    tls.last_block = block;
    thread_leave(thread);
    return block;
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
    if (!thread) {
        if (block && !shadow.sparse)
            shadow_clear_marks(block);
        return block;
    }
    if (!shadow_surely_lacks(block))
        retire_all(thread, block);
    if (image_is_paused(thread->image)) {
        note_skipped(thread->image);
        if (!sampling_interval)
            book_block(thread, block, size, (struct attribution){0});
        else
            sampling_picks(size); /* Or the point would wait for the first block after the pause. */
    } else if (!sampling_interval || sampling_picks(size)) {
        book_block(thread, block, size, attribution_find(thread, call, pc, sp, fp));
    } else if (block_sample_awaits(thread) &&
               block_sample_resume(thread, block, size,
                                   attribution_find(thread, call, pc, sp, fp).site)) {
        enter_block(thread, block, size, (struct attribution){0}, true);
    }
    tls.last_block = block;
    thread_leave(thread);
    return block;
}

void *blocks_publish_and_leave(void *block, struct thread *thread)
{
    publish(thread);
    thread_leave(thread);
    return block;
}

HOT void *blocks_allocated(void *block, size_t size, enum ledger_call call, uintptr_t pc,
                           uintptr_t sp, uintptr_t fp)
{
    interpreter_note_call(pc);
    struct thread *thread = block ? thread_try_enter() : NULL;
    struct shadow_leaf *leaf = thread ? blocks_plain_leaf(thread, block, size) : NULL;
    if (UNLIKELY(!leaf)) {
        if (thread)
            thread_leave_own(thread);
        /* The hook further out will enter the block. */
        else if (tls.muted == MUTED_IN_ALLOCATOR)
            return block;
        return book_generally(block, size, call, pc, sp, fp);
    }
    __builtin_prefetch(shadow_slot_for(leaf, block, size), 1);
    memo_note_size(&thread->memo, size);
    struct attribution attribution = attribution_find(thread, call, pc, sp, fp);
    if (UNLIKELY(block_sample_wants_first(thread, attribution.account) ||
                 attribution.site >= SHADOW_PLAIN_SITES ||
                 !shadow_put_plain(leaf, block, size, shadow_head_of_site(attribution.site))))
        return book_and_leave(thread, block, size, attribution);
    return blocks_book_and_try_leave(thread, block, size, attribution.account)
               ? block
               : blocks_publish_and_leave(block, thread);
}

void blocks_detached_was_freed(const struct detached_block *detached)
{
    struct shadow_block freed = detached->description;
    if (freed.flags & SHADOW_WATCHED) {
        interpreter_note_unload(detached->block);
        process_note_unload();
    }
    /* Freeing what it inherited must not cost a forked child an image. */
    const struct process *process = process_current();
    struct thread *thread = process && freed.site > process->site_base ? thread_enter() : NULL;
    if (thread) {
        post_any_free(thread, freed, detached->temporary);
        thread_leave(thread);
    }
}

static NOINLINE void stop_following(struct detached_block *detached, enum block_sample_end how)
{
    detached->description.flags &= ~SHADOW_FOLLOWED;
    struct thread *thread = process_current() ? thread_enter() : NULL;
    if (thread) {
        block_sample_end(thread, detached->block, how, detached->temporary);
        thread_leave(thread);
    }
}

void blocks_freeing(const void *block, uintptr_t pc)
{
    if (!block)
        return;
    struct detached_block detached = {block, shadow_release(block, pc), block == tls.last_block};
    if (!detached.description.flags)
        return;
    if (detached.description.flags & SHADOW_FOLLOWED)
        stop_following(&detached, BLOCK_SAMPLE_FREED);
    blocks_detached_was_freed(&detached);
}

struct detached_block blocks_detach(const void *block, uintptr_t pc)
{
    struct detached_block detached = {.block = block, .temporary = block == tls.last_block};
    if (block)
        detached.description = shadow_release(block, pc);
    if (detached.description.flags & SHADOW_FOLLOWED)
        stop_following(&detached, BLOCK_SAMPLE_RESIZED);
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

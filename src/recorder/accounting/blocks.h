/* Books the heap's blocks as they come and go. Any thread may call in, from inside a hook. */
#ifndef RECORDER_ACCOUNTING_BLOCKS_H
#define RECORDER_ACCOUNTING_BLOCKS_H

#include "arch.h"
#include "recorder/accounting/attribution.h"
#include "recorder/accounting/sampling.h"
#include "recorder/accounting/shadow.h"

/* In a hook: the pc, sp and fp of its caller, as three arguments so that they stay in registers. */
#define CALLER                                                                                     \
    (uintptr_t) __builtin_return_address(0), (uintptr_t)ARCH_CALLER_SP(),                          \
        *(const uintptr_t *)__builtin_frame_address(0)

#define CALLER_PC ((uintptr_t)__builtin_return_address(0))

/* Call before the allocator. If it then passes through another hook, the block counts once. */
static ALWAYS_INLINE void blocks_begin_allocation(void)
{
    tls.last_block = NULL;
}

/* Returns `block`, which may be NULL. */
void *blocks_allocated(void *block, size_t size, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                       uintptr_t fp);

/* Returns `block`. */
void *blocks_publish_and_leave(void *block, struct thread *thread);

/* Fails if the thread must publish, or a signal handler has forked since it was entered. */
static ALWAYS_INLINE bool blocks_try_leave(struct thread *thread, bool must_publish)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(must_publish || thread->borrowed))
        return false;
    thread_leave_own(thread);
    return true;
}

/* Returns the entry for a new block that needs no more than to be stored, or NULL. If a hook
 * further in has booked the block, that entry is taken, unless this size has another plane. */
static ALWAYS_INLINE uint64_t *blocks_plain_slot(const struct thread *thread, const void *block,
                                                 size_t size)
{
    if (UNLIKELY(!block || !picker_passes(&thread->picker, size)))
        return NULL;
    if (LIKELY(size >= shadow.fine_below))
        return shadow_slot(shadow_coarse_key((uintptr_t)block));
    return block == tls.last_block ? NULL : shadow_slot(shadow_fine_key((uintptr_t)block));
}

static ALWAYS_INLINE void *blocks_book_and_leave(struct thread *thread, uint64_t *slot, void *block,
                                                 size_t size, struct attribution attribution)
{
    *slot = shadow_entry(block, size, attribution.site);
    tls.last_block = block;
    picker_count(&thread->picker, size);
    bool must_publish =
        attribution_add_allocation(thread, attribution.account, (struct ledger_amount){1, size});
    return blocks_try_leave(thread, must_publish) ? block : blocks_publish_and_leave(block, thread);
}

/* Call before the allocator, since another thread may get the address at once. */
void blocks_freeing(const void *block, uintptr_t pc);

/* A block that realloc may free or keep: out of the shadow, and still in its account. */
struct detached_block {
    const void *block;
    struct shadow_block description;
    bool temporary;
};

/* Also begins an allocation. Follow it with one of the next two. */
struct detached_block blocks_detach(const void *block, uintptr_t pc);
void blocks_detached_was_freed(const struct detached_block *detached);
void blocks_detached_was_kept(const struct detached_block *detached);

struct mute {
    struct thread *ready;
    uint64_t bytes_to_sample;
    bool muted;
};

/* Until blocks_unmute(), the thread's calls are not booked. An allocator's realloc may call its
 * own malloc, and both blocks would count towards the peak. Nothing may throw in between. */
static ALWAYS_INLINE struct mute blocks_mute(void)
{
    struct mute before = {tls.ready, tls.bytes_to_sample, tls.muted};
    tls.muted = true;
    tls.ready = NULL;
    return before;
}

static ALWAYS_INLINE void blocks_unmute(struct mute before)
{
    tls.ready = before.ready;
    tls.bytes_to_sample = before.bytes_to_sample;
    tls.muted = before.muted;
}

#endif

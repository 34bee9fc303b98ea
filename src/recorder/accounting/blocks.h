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

/* Fails if the thread must publish, as it must if a signal handler has forked meanwhile. */
static ALWAYS_INLINE bool blocks_try_leave(struct thread *thread, bool must_publish)
{
    if (UNLIKELY(must_publish))
        return false;
    thread_leave_own(thread);
    return true;
}

/* Returns the leaf for a new block that needs no more than to be stored, or NULL. The newest block
 * has just been booked by a hook further in. */
static ALWAYS_INLINE struct shadow_leaf *blocks_plain_leaf(const struct thread *thread,
                                                           const void *block, size_t size)
{
    if (UNLIKELY(block == tls.last_block || !picker_passes(&thread->picker, size) ||
                 image_is_paused(thread->image)))
        return NULL;
    return shadow_plain_leaf(block, size);
}

/* For a block that is in the shadow. If it fails, call blocks_publish_and_leave(). */
static ALWAYS_INLINE bool blocks_book_and_try_leave(struct thread *thread, const void *block,
                                                    size_t size, struct ledger_account *account)
{
    tls.last_block = block;
    picker_count(&thread->picker, size);
    struct ledger_amount amount = {.blocks = 1, .bytes = size};
    return blocks_try_leave(thread, attribution_add_allocation(thread, account, amount));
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
    uint8_t muted;
};

/* Until blocks_unmute(), the thread's calls are not booked. An allocator's realloc may call its
 * own malloc, and both blocks would count towards the peak. Nothing may throw in between. */
static ALWAYS_INLINE struct mute blocks_mute(void)
{
    struct mute before = {tls.ready, tls.bytes_to_sample, tls.muted};
    tls.muted = MUTED_IN_ALLOCATOR;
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

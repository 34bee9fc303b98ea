/* Books the heap's blocks as they come and go. Any thread may call in, from inside a hook. */
#ifndef RECORDER_ACCOUNTING_BLOCKS_H
#define RECORDER_ACCOUNTING_BLOCKS_H

#include "arch.h"
#include "ledger/layout.h"
#include "recorder/accounting/shadow.h"
#include "recorder/support/tls.h"

/* In a hook: the pc, sp and fp of its caller, as three arguments so that they stay in registers. */
#define CALLER                                                                                     \
    (uintptr_t) __builtin_return_address(0), (uintptr_t)ARCH_CALLER_SP(),                          \
        *(const uintptr_t *)__builtin_frame_address(0)

/* Call before the allocator. If it then passes through another hook, the block counts once. */
static ALWAYS_INLINE void blocks_begin_allocation(void)
{
    tls.last_block = NULL;
}

/* Returns `block`, which may be NULL. */
void *blocks_allocated(void *block, size_t size, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                       uintptr_t fp);

/* Call before the allocator, since another thread may get the address at once. */
void blocks_freeing(const void *block);

/* A block that realloc may free or keep: out of the shadow, and still in its account. */
struct detached_block {
    const void *block;
    struct shadow_block description;
    bool temporary;
};

/* Also begins an allocation. Follow it with one of the next two. */
struct detached_block blocks_detach(const void *block);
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

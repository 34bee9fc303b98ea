/* Follows a sample of blocks through realloc to their end, and keeps the ledger's bars: how large
 * a site's blocks are, how long they live and how often they are resized.
 *
 * The caller has entered the thread. A block that cannot be noted is left out of the sample.
 */
#ifndef RECORDER_ACCOUNTING_BLOCK_SAMPLE_H
#define RECORDER_ACCOUNTING_BLOCK_SAMPLE_H

#include "recorder/lifecycle/thread.h"

/* A site may resize each of a few blocks thousands of times, and chance would miss their start. So
 * an account's first block has its resizes counted, as long as such blocks are few. */
static ALWAYS_INLINE bool block_sample_wants_first(const struct thread *thread,
                                                   const struct ledger_account *account)
{
    enum { FREE_FIRSTS = 2048, CALLS_FOR_A_FIRST = 1024 };
    return !account->allocated.blocks &&
           thread->first_blocks < FREE_FIRSTS + thread->picker.calls / CALLS_FOR_A_FIRST;
}

/* Call for each new block that picker_count() is not, before its account changes. Its site is zero
 * if it is not booked. Returns whether it is followed, and must get SHADOW_FOLLOWED. */
bool block_sample_begin(struct thread *thread, const void *block, size_t size,
                        struct attribution attribution);

/* Whether the new block is what realloc has made of one whose resizes are being counted. */
static inline bool block_sample_awaits(const struct thread *thread)
{
    return thread->resized && tls.moves && tls.moved == thread->resized;
}

/* For a block that a sampled recording does not book. Returns as block_sample_begin() does. */
bool block_sample_resume(struct thread *thread, const void *block, size_t size, uint32_t site);

enum block_sample_end { BLOCK_SAMPLE_FREED, BLOCK_SAMPLE_RESIZED, BLOCK_SAMPLE_LOST };

/* For a followed block, before the allocator may give its address to another thread. */
void block_sample_end(struct thread *thread, const void *block, enum block_sample_end how,
                      bool temporary);

#endif

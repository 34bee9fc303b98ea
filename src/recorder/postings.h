/* Finds the site and the account in which a thread books a call. It never fails: what cannot be
 * stored goes to the thread's account for unattributed blocks, and the image says why. */
#ifndef RECORDER_POSTINGS_H
#define RECORDER_POSTINGS_H

#include "recorder/thread.h"

struct posting postings_unwind(struct thread *thread, enum ledger_call call, uintptr_t pc,
                               uintptr_t sp, uintptr_t fp);
COLD struct ledger_account *postings_open_account(struct thread *thread, uint32_t site);

/* Returns the site of the trail's stack, or zero. */
uint32_t postings_intern_trail(struct thread *thread, struct trail *trail, enum ledger_call call);

static ALWAYS_INLINE struct ledger_account *postings_account(struct thread *thread, uint32_t site)
{
    size_t id = site - thread->process->site_base;
    return LIKELY(id < thread->account_capacity && thread->accounts[id])
               ? thread->accounts[id]
               : postings_open_account(thread, site);
}

/* The checking build compares every stack with backtrace()'s. */
void check_posting(struct thread *thread, enum ledger_call call, struct posting posting);

static ALWAYS_INLINE struct posting postings_find(struct thread *thread, struct position caller,
                                                  enum ledger_call call)
{
    const struct memo_record *record = memo_find(&thread->memo, caller, call);
    struct posting posting = LIKELY(record)
                                 ? (struct posting){record->account, record->site}
                                 : postings_unwind(thread, call, caller.pc, caller.sp, caller.fp);
#ifdef HEAPLEDGER_CHECK
    check_posting(thread, call, posting);
#endif
    return posting;
}

#endif

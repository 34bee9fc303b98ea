/* Finds the site and the account in which a thread books a call. It never fails: what cannot be
 * stored goes to the thread's account for unattributed blocks, and the image says why. Under a full
 * load, a new stack is booked at the site of its innermost frames. */
#ifndef RECORDER_ACCOUNTING_ATTRIBUTION_H
#define RECORDER_ACCOUNTING_ATTRIBUTION_H

#include "recorder/accounting/account.h"
#include "recorder/python/stacks.h"

/* The caller comes as three arguments so that it stays in registers. */
struct attribution attribution_find(struct thread *thread, enum ledger_call call, uintptr_t pc,
                                    uintptr_t sp, uintptr_t fp);
COLD struct ledger_account *attribution_open_account(struct thread *thread, uint32_t site);

/* For a stack that has been unwound. */
struct attribution attribution_of_trail(struct thread *thread, struct trail *trail,
                                        enum ledger_call call);

/* Returns NULL if the thread has none yet, or the site is not this image's. */
static ALWAYS_INLINE struct ledger_account *attribution_known_account(const struct thread *thread,
                                                                      uint32_t site)
{
    size_t id = site - thread->process->site_base;
    return LIKELY(id < thread->account_capacity) ? thread->accounts[id] : NULL;
}

static inline struct ledger_account *attribution_account(struct thread *thread, uint32_t site)
{
    struct ledger_account *account = attribution_known_account(thread, site);
    return LIKELY(account) ? account : attribution_open_account(thread, site);
}

/* The checking build compares every Python stack with the interpreter's own. */
void check_python_stack(struct thread *thread, unsigned call, uint32_t site);

/* `site` is from python_site(), and the thread has no account for it. */
struct attribution attribution_with_new_python(struct thread *thread, uint32_t site,
                                               uint32_t native, unsigned call);

/* Completes a site that has no account. */
static ALWAYS_INLINE struct attribution attribution_with_python(struct thread *thread,
                                                                uint32_t native, unsigned call)
{
    uint32_t site = python_site(thread, native, call);
    struct attribution attribution = {attribution_known_account(thread, site), site};
    if (UNLIKELY(!attribution.account))
        attribution = attribution_with_new_python(thread, site, native, call);
#ifdef HEAPLEDGER_CHECK
    check_python_stack(thread, call, attribution.site);
#endif
    return attribution;
}

/* The account in which to book a free, for a caller that holds the process's lock until it has.
 * Under a full load it may be one that all threads share. */
struct ledger_account *attribution_any_account_locked(struct thread *thread, uint32_t site);

/* Both return whether the thread's share must be published. */
static ALWAYS_INLINE bool attribution_add_allocation(struct thread *thread,
                                                     struct ledger_account *account,
                                                     struct ledger_amount amount)
{
    uint64_t highest = account_change(account, &thread->image->peak[LEDGER_HEAP],
                                      &account->allocated, amount.blocks, amount.bytes);
    /* After the account, for peak_trip(). */
    atomic_signal_fence(memory_order_seq_cst);
    return peak_add(&thread->process->peak, &thread->share, (int64_t)amount.bytes, highest);
}

static ALWAYS_INLINE bool attribution_add_free(struct thread *thread,
                                               struct ledger_account *account,
                                               struct ledger_amount amount, bool temporary)
{
    struct peak *peak = &thread->process->peak;
    account_change(account, &thread->image->peak[LEDGER_HEAP], &account->freed, amount.blocks,
                   amount.bytes);
    account->temporary += temporary ? amount.blocks : 0;
    return peak_subtract(peak, &thread->share, (int64_t)amount.bytes);
}

/* The checking build compares every stack with backtrace()'s. Which cut a stack has got depends
 * on when it first came, so the first accepts any. */
bool attribution_is_of_trail(struct thread *thread, struct trail *trail, unsigned call,
                             struct attribution attribution);
void check_attribution(struct thread *thread, enum ledger_call call,
                       struct attribution attribution);

static ALWAYS_INLINE struct attribution
attribution_checked(__attribute__((unused)) struct thread *thread,
                    __attribute__((unused)) enum ledger_call call, struct attribution attribution)
{
#ifdef HEAPLEDGER_CHECK
    check_attribution(thread, call, attribution);
#endif
    return attribution;
}

#endif

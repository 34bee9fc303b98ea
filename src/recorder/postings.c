#include "recorder/postings.h"

#include "recorder/memory.h"

enum { ACCOUNTS_AHEAD = 8 };

static struct posting unattributed(const struct thread *thread)
{
    return (struct posting){thread->unattributed, thread->process->unattributed_site};
}

HOT uint32_t postings_intern_trail(struct thread *thread, struct trail *trail,
                                   enum ledger_call call)
{
    struct process *process = thread->process;
    const struct trail_frame *leaf = trail_leaf(trail);
    if (sites_find_stacks(&process->sites, trail)) {
        uint32_t id = sites_find(
            &process->sites, (struct ledger_site){leaf->stack, thread->name, call}, leaf->place);
        if (id)
            return process->site_base + id;
    }
    if (!process_lock(process))
        return 0;
    uint32_t site = 0;
    if (sites_intern_stacks(&process->sites, &process->image, trail))
        site = process_intern_site(process, (struct ledger_site){leaf->stack, thread->name, call},
                                   leaf->place);
    process_unlock();
    return site;
}

struct ledger_account *postings_account_locked(struct thread *thread, uint32_t site)
{
    struct process *process = thread->process;
    uint32_t id = site - process->site_base;
    struct ledger_account *account = postings_known_account(thread, site);
    if (account)
        return account;
    /* Under the lock, since another thread may be adding the accounts up. */
    if (!memory_reserve(&thread->accounts, &thread->account_capacity, id + 1, sizeof(void *))) {
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
        return thread->unattributed;
    }
    account = image_add_account(&process->image, id);
    return thread->accounts[id] = account ? account : thread->unattributed;
}

struct ledger_account *postings_open_account(struct thread *thread, uint32_t site)
{
    if (site == thread->process->unattributed_site || !process_lock(thread->process))
        return thread->unattributed;
    struct ledger_account *account = postings_account_locked(thread, site);
    process_unlock();
    return account;
}

static NOINLINE HOT struct posting find_by_unwinding(struct thread *thread, enum ledger_call call,
                                                     uintptr_t pc, uintptr_t sp, uintptr_t fp,
                                                     bool offered)
{
    if (!unwind(&thread->unwinder, &(struct position){pc, sp, fp})) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return unattributed(thread);
    }
    struct trail *trail = &thread->unwinder.trail;
    uint32_t site = postings_intern_trail(thread, trail, call);
    if (!site)
        return unattributed(thread);
    uint32_t id = site - thread->process->site_base;
    struct posting posting = {postings_account(thread, site), site};
    if (posting.account == thread->unattributed)
        return unattributed(thread);
    /* Stacks tend to come again in the order in which their accounts were opened. */
    PREFETCH_AHEAD(posting.account, 1, true);
    PREFETCH_AHEAD(&thread->accounts[id], ACCOUNTS_AHEAD, false);
    if (offered)
        memo_offer(&thread->memo, trail, call, posting, id);
    return posting;
}

HOT struct posting postings_find(struct thread *thread, enum ledger_call call, uintptr_t pc,
                                 uintptr_t sp, uintptr_t fp)
{
    bool searches = !memo_sits_out(&thread->memo);
    const struct memo_record *record =
        searches ? memo_search(&thread->memo, call, pc, sp, fp) : NULL;
    struct posting posting = record ? (struct posting){record->account, record->site}
                                    : find_by_unwinding(thread, call, pc, sp, fp, searches);
    return postings_checked(thread, call, posting);
}

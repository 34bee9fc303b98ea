#include "recorder/postings.h"

#include "recorder/memory.h"

static struct posting unattributed(const struct thread *thread)
{
    return (struct posting){thread->unattributed, thread->process->unattributed_site};
}

/* Gives the trail's frames their stacks, as far as it can. To add new ones it needs the lock. */
static ALWAYS_INLINE bool name_stacks(struct process *process, struct trail *trail, bool may_add)
{
    for (; trail->interned_depth < trail->depth; trail->interned_depth++) {
        struct trail_frame *caller = &trail->frames[trail->interned_depth];
        uint32_t frame = caller[1].frame;
        uint32_t stack = caller->stack;
        if (frame == FRAME_LOST)
            return false;
        if (frame) {
            stack = may_add ? sites_intern_stack(&process->sites, &process->image, stack, frame)
                            : sites_find_stack(&process->sites, stack, frame);
            if (!stack)
                return false;
        }
        caller[1].stack = stack;
    }
    return true;
}

uint32_t postings_intern_trail(struct thread *thread, struct trail *trail, enum ledger_call call)
{
    struct process *process = thread->process;
    const struct trail_frame *leaf = trail_leaf(trail);
    if (name_stacks(process, trail, false)) {
        uint32_t id =
            sites_find(&process->sites, (struct ledger_site){leaf->stack, thread->name, call});
        if (id)
            return process->site_base + id;
    }
    if (!process_lock(process))
        return 0;
    uint32_t site = 0;
    if (name_stacks(process, trail, true))
        site = process_intern_site(process, (struct ledger_site){leaf->stack, thread->name, call});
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

static NOINLINE struct posting find_by_unwinding(struct thread *thread, enum ledger_call call,
                                                 uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    if (!unwind(&thread->unwinder, &(struct position){pc, sp, fp})) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return unattributed(thread);
    }
    struct trail *trail = &thread->unwinder.trail;
    uint32_t site = postings_intern_trail(thread, trail, call);
    if (!site)
        return unattributed(thread);
    struct posting posting = {postings_account(thread, site), site};
    if (posting.account == thread->unattributed)
        return unattributed(thread);
    memo_offer(&thread->memo, trail, call, posting, site - thread->process->site_base);
    return posting;
}

struct posting postings_find(struct thread *thread, enum ledger_call call, uintptr_t pc,
                             uintptr_t sp, uintptr_t fp)
{
    const struct memo_record *record = memo_search(&thread->memo, call, pc, sp, fp);
    struct posting posting = record ? (struct posting){record->account, record->site}
                                    : find_by_unwinding(thread, call, pc, sp, fp);
    return postings_checked(thread, call, posting);
}

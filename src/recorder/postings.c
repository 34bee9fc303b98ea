#include "recorder/postings.h"

#include "recorder/memory.h"

static struct posting unattributed(const struct thread *thread)
{
    return (struct posting){thread->unattributed, thread->process->unattributed_site};
}

/* With the lock held. */
static bool intern_stacks(struct process *process, struct trail *trail)
{
    for (; trail->interned_depth < trail->depth; trail->interned_depth++) {
        struct trail_frame *caller = &trail->frames[trail->interned_depth];
        uint32_t frame = caller[1].frame;
        if (frame == FRAME_LOST)
            return false;
        caller[1].stack =
            frame ? sites_intern_stack(&process->sites, &process->image, caller->stack, frame)
                  : caller->stack;
        if (frame && !caller[1].stack)
            return false;
    }
    return true;
}

uint32_t postings_intern_trail(struct thread *thread, struct trail *trail, enum ledger_call call)
{
    struct process *process = thread->process;
    if (!process_lock(process))
        return 0;
    uint32_t site = 0;
    if (intern_stacks(process, trail))
        site = process_intern_site(
            process, (struct ledger_site){trail_leaf(trail)->stack, thread->name, call});
    process_unlock();
    return site;
}

struct ledger_account *postings_open_account(struct thread *thread, uint32_t site)
{
    struct process *process = thread->process;
    uint32_t id = site - process->site_base;
    if (site == process->unattributed_site)
        return thread->unattributed;
    if (!process_lock(process))
        return thread->unattributed;
    /* Under the lock, since another thread may be adding the accounts up. */
    if (!memory_reserve(&thread->accounts, &thread->account_capacity, id + 1, sizeof(void *))) {
        process_unlock();
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
        return thread->unattributed;
    }
    struct ledger_account *account = image_add_account(&process->image, id);
    process_unlock();
    return thread->accounts[id] = account ? account : thread->unattributed;
}

struct posting postings_unwind(struct thread *thread, enum ledger_call call, uintptr_t pc,
                               uintptr_t sp, uintptr_t fp)
{
    if (!unwind(&thread->unwinder, &(struct position){pc, sp, fp})) {
        image_note_loss(&thread->process->image, LEDGER_LOSS_NO_MEMORY);
        return unattributed(thread);
    }
    struct trail *trail = &thread->unwinder.trail;
    uint64_t key = hash_mix(trail_leaf(trail)->hash ^ ((uint64_t)thread->name << 8 | call)) | 1;
    uint32_t site = map_get(&thread->sites, key);
    bool seen_before = site;
    if (!seen_before) {
        site = postings_intern_trail(thread, trail, call);
        if (!site)
            return unattributed(thread);
        map_put(&thread->sites, key, site);
    }
    struct posting posting = {postings_account(thread, site), site};
    if (posting.account == thread->unattributed)
        return unattributed(thread);
    /* In a compiler most stacks come only once, and are not worth a record. */
    if (seen_before)
        memo_add(&thread->memo, trail, call, posting);
    return posting;
}

#include "recorder/mappings.h"

#include "recorder/account.h"
#include "recorder/postings.h"

static _Atomic uint64_t *mapped_peak(const struct process *process)
{
    return &process->image.shared->peak[LEDGER_MAPPED];
}

static bool cut_next(struct process *process, struct range window, uint64_t serial,
                     struct range_cut *cut)
{
    if (!process_lock(process))
        return false;
    bool found = ranges_cut(&process->mappings, window, serial, cut);
    process_unlock();
    return found;
}

static void release(struct thread *thread, struct range window, uint64_t serial)
{
    struct process *process = thread->process;
    for (struct range_cut cut; cut_next(process, window, serial, &cut);
         window.end = cut.range.start) {
        uint64_t size = cut.range.end - cut.range.start;
        struct ledger_account *account = postings_account(thread, cut.site);
        /* That account is the heap's, and the image already says that figures are partial. */
        if (account != thread->unattributed)
            account_change(account, mapped_peak(process), &account->freed, 1 - cut.remnants, size);
        process->mapped_bytes -= (int64_t)size;
    }
}

static bool remember(struct process *process, struct range range, uint32_t site)
{
    if (!process_lock(process))
        return false;
    bool inserted = ranges_insert(&process->mappings, range, site, ++process->mapping_serial);
    process_unlock();
    if (!inserted)
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    return inserted;
}

void mappings_mapped(struct range range, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                     uintptr_t fp)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct process *process = thread->process;
    release(thread, range, UINT64_MAX);
    if (process_is_paused(process)) {
        thread_leave(thread);
        return;
    }
    struct posting posting = postings_find(thread, call, pc, sp, fp);
    struct ledger_account *account = posting.account;
    if (account != thread->unattributed && remember(process, range, posting.site)) {
        uint64_t size = range.end - range.start;
        account_change(account, mapped_peak(process), &account->allocated, 1, size);
        peak_raise(mapped_peak(process),
                   atomic_fetch_add(&process->mapped_bytes, size) + (int64_t)size);
    }
    thread_leave(thread);
}

uint64_t mappings_serial(void)
{
    struct process *process = process_current();
    return process ? process->mapping_serial : 0;
}

void mappings_unmapped(struct range range, uint64_t serial)
{
    struct thread *thread = serial ? thread_enter() : NULL;
    if (thread) {
        release(thread, range, serial);
        thread_leave(thread);
    }
}

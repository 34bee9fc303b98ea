#include "recorder/accounting/mappings.h"

#include "recorder/accounting/account.h"
#include "recorder/accounting/attribution.h"

static _Atomic uint64_t *mapped_peak(const struct process *process)
{
    return &process->image.shared->peak[LEDGER_MAPPED];
}

/* Both need the lock, so that the accounts, the total and the peak change as one. */
static void release(struct thread *thread, struct range window, uint64_t serial)
{
    struct process *process = thread->process;
    for (struct range_cut cut; ranges_cut(&process->mappings, window, serial, &cut);
         window.end = cut.range.start) {
        if (!cut.site)
            continue;
        uint64_t size = cut.range.end - cut.range.start;
        struct ledger_account *account = attribution_any_account_locked(thread, cut.site);
        /* That account is the heap's, and the image already says that figures are partial. */
        if (account != thread->unattributed)
            account_change(account, mapped_peak(process), &account->freed, 1 - cut.remnants, size);
        process->mapped_bytes -= (int64_t)size;
    }
}

static void remember(struct process *process, struct range range, struct attribution attribution)
{
    if (!ranges_insert(&process->mappings, range, attribution.site, ++process->mapping_serial)) {
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
        return;
    }
    uint64_t size = range.end - range.start;
    account_change(attribution.account, mapped_peak(process), &attribution.account->allocated, 1,
                   size);
    process->mapped_bytes += (int64_t)size;
    peak_raise(mapped_peak(process), process->mapped_bytes);
}

void mappings_mapped(struct range range, enum ledger_call call, uintptr_t pc, uintptr_t sp,
                     uintptr_t fp)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct process *process = thread->process;
    struct attribution attribution = image_is_paused(thread->image)
                                         ? (struct attribution){0}
                                         : attribution_find(thread, call, pc, sp, fp);
    if (process_lock(process)) {
        release(thread, range, UINT64_MAX);
        if (attribution.account && attribution.account != thread->unattributed)
            remember(process, range, attribution);
        process_unlock();
    }
    thread_leave(thread);
}

/* thread_enter() would refuse, since the allocator is called muted. */
void mappings_note_arena(struct range range, bool is_mapped, uint64_t serial)
{
    struct thread *thread = tls.own;
    struct process *process = process_current();
    if (!thread || thread->process != process || !process_lock(process))
        return;
    release(thread, range, serial);
    if (is_mapped && !ranges_insert(&process->mappings, range, 0, ++process->mapping_serial))
        image_note_loss(&process->image, LEDGER_LOSS_NO_MEMORY);
    process_unlock();
}

uint64_t mappings_serial(void)
{
    struct process *process = process_current();
    return process ? process->mapping_serial : 0;
}

void mappings_unmapped(struct range range, uint64_t serial)
{
    struct thread *thread = serial ? thread_enter() : NULL;
    if (!thread)
        return;
    if (process_lock(thread->process)) {
        release(thread, range, serial);
        process_unlock();
    }
    thread_leave(thread);
}

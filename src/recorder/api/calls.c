/* What stands behind heapledger.h, which finds it by asking confstr(). */
#include "heapledger.h"
#include "recorder/accounting/sampling.h"
#include "recorder/api/pools.h"
#include "recorder/api/tool.h"
#include "recorder/hooks/next.h"
#include "recorder/lifecycle/thread.h"
#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <string.h>

static int set_paused(int paused)
{
    struct process *process = process_current_or_start();
    if (!process)
        return ESRCH;
    process->image.shared->paused = paused;
    return 0;
}

static int snapshot(const char *path)
{
    const struct process *process = process_current_or_start();
    if (!process)
        return ESRCH;
    if (!path)
        return EINVAL;
    char digits[16];
    struct text pid = text_in(digits, sizeof digits);
    text_add_number(&pid, process->pid, 10);
    return tool_run((const char *[]){"bin/heapledger", "snapshot", "-q", "-o", path, digits, NULL},
                    -1);
}

static uint64_t live_bytes(const struct peak *peak)
{
    int64_t live = peak->total;
    for (const struct peak_share *share = peak->shares; share; share = share->next)
        live += share->net - share->published;
    return live > 0 ? live : 0;
}

static void mark(const char *name)
{
    struct process *process = name ? process_lock_current() : NULL;
    if (!process)
        return;
    struct image *image = &process->image;
    if (image->tables[LEDGER_MARKS].count < LEDGER_MAX_MARKS) {
        struct ledger_mark entry = {image_add_bytes(image, name, strnlen(name, LEDGER_MAX_LABEL)),
                                    os_now_ns(CLOCK_MONOTONIC), live_bytes(&process->peak)};
        image_append(image, LEDGER_MARKS, &entry);
    }
    process_unlock();
}

static void add_account(struct heapledger_totals *totals, const struct ledger_account *account)
{
    totals->allocations += account->allocated.blocks;
    totals->allocated += account->allocated.bytes;
    totals->live_blocks += account->allocated.blocks - account->freed.blocks;
    totals->live += account->allocated.bytes - account->freed.bytes;
}

static void add_thread(struct heapledger_totals *totals, const struct thread *thread)
{
    add_account(totals, thread->unattributed);
    for (uint32_t site = 1; site < thread->account_capacity; site++) {
        const struct ledger_account *account = thread->accounts[site];
        if (account && account != thread->unattributed &&
            sites_space_of(&thread->process->sites, site) == LEDGER_HEAP)
            add_account(totals, account);
    }
}

static void get_totals(struct heapledger_totals *totals)
{
    struct process *process = process_lock_current();
    if (!process)
        return;
    for (const struct thread *thread = process->threads; thread; thread = thread->next)
        add_thread(totals, thread);
    const struct map *common = &process->common_accounts;
    for (size_t i = 0; common->slots && i <= common->mask; i++)
        if (common->slots[i].key &&
            sites_space_of(&process->sites, common->slots[i].key) == LEDGER_HEAP)
            add_account(totals, (const struct ledger_account *)common->slots[i].value);
    /* A free on one thread may have been read without its allocation on another. */
    if ((int64_t)totals->live < 0 || (int64_t)totals->live_blocks < 0)
        totals->live = totals->live_blocks = 0;
    if (sampling_interval) {
        totals->allocations /= LEDGER_SAMPLED_BLOCK;
        totals->live_blocks /= LEDGER_SAMPLED_BLOCK;
    }
    uint64_t peak = *process->peak.highest;
    totals->peak = peak > totals->live ? peak : totals->live;
    totals->exact = !sampling_interval && !image_is_paused(process->image.shared) &&
                    !next.own_malloc && !process->image.shared->losses;
    process_unlock();
}

EXPORT size_t confstr(int name, char *buffer, size_t size)
{
    static const struct heapledger_calls calls = {
        set_paused, snapshot, mark, get_totals, pools_allocated, pools_freed, pools_all_freed};
    static const void *const answer = &calls;
    __typeof__(confstr) *forward = NEXT(confstr);
    if (name != HEAPLEDGER_CALLS_1 || size != sizeof answer)
        return forward(name, buffer, size);
    memcpy(buffer, &answer, sizeof answer);
    return sizeof answer;
}

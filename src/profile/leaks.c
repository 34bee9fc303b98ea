#include "profile/leaks.h"

const char *const holder_kind_names[] = {"blocks",  "global",   "stack",  "thread_local",
                                         "mapping", "unbooked", "runtime"};

static void add_scans(struct leak_totals *totals, const struct selection *selection, bool *scanned)
{
    for (uint32_t i = 1; i < selection->profile->scans->len; i++) {
        const struct scan *scan = profile_scan(selection->profile, i);
        if (!selection_has_process(selection, scan->process))
            continue;
        enum process_ending ending = profile_process(selection->profile, scan->process)->ending;
        scanned[scan->process.index] = true;
        totals->coverage = COVERAGE_FULL;
        totals->gaps |= scan->gaps;
        totals->outdated += !scan->at_exit && ending != ENDING_RUNNING;
        if (!scan->at_exit && ending == ENDING_RUNNING &&
            (!totals->running_scan_ns || scan->elapsed_ns < totals->running_scan_ns))
            totals->running_scan_ns = scan->elapsed_ns;
        amount_add(&totals->reachable, scan->reachable);
    }
}

static uint32_t count_unscanned(const struct selection *selection, bool *seen)
{
    const struct profile *profile = selection->profile;
    uint32_t count = 0;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (seen[site->process.index] || site->space != SPACE_HEAP || !site->account.live_blocks ||
            !selection_has_process(selection, site->process))
            continue;
        seen[site->process.index] = true;
        count += profile_process(profile, site->process)->ending != ENDING_REPLACED;
    }
    return count;
}

struct leak_totals leaks_total(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct leak_totals totals = {0};
    if (!profile_has_scan(profile))
        return totals;
    g_autofree bool *scanned = g_new0(bool, profile->processes->len);
    add_scans(&totals, selection, scanned);
    totals.unscanned = count_unscanned(selection, scanned);
    if (totals.coverage == COVERAGE_FULL && (totals.unscanned || totals.outdated || totals.gaps))
        totals.coverage = COVERAGE_PARTIAL;

    struct selection heap = *selection;
    heap.space = SPACE_HEAP;
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(profile, i);
        struct amount *kind = leak->through.index ? &totals.indirect : &totals.direct;
        if (selection_has_site(&heap, profile_site(profile, leak->site)))
            amount_add(leak->suppression ? &totals.suppressed : kind, leak->amount);
    }
    return totals;
}

static gint compare_leaks(gconstpointer first, gconstpointer second)
{
    const struct leak *a = first, *b = second;
    return (a->amount.bytes < b->amount.bytes) - (a->amount.bytes > b->amount.bytes);
}

GArray *leaks_by_suppression(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(struct leak));
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(profile, i);
        if (!leak->suppression || !selection_has_site(selection, profile_site(profile, leak->site)))
            continue;
        guint known = 0;
        while (known < uses->len &&
               g_array_index(uses, struct leak, known).suppression != leak->suppression)
            known++;
        if (known == uses->len)
            g_array_append_val(uses, *leak);
        else
            amount_add(&g_array_index(uses, struct leak, known).amount, leak->amount);
    }
    g_array_sort(uses, compare_leaks);
    return uses;
}

void leaks_book(struct profile *profile)
{
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        struct account *account = &profile_site(profile, profile_leak(profile, i)->site)->account;
        account->leaked = account->leaked_blocks = 0;
    }
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(profile, i);
        struct account *account = &profile_site(profile, leak->site)->account;
        if (leak->suppression)
            continue;
        account->leaked += leak->amount.bytes;
        account->leaked_blocks += leak->amount.blocks;
    }
}

#include "profile/leaks.h"

#include "base/clock.h"

const char *const holder_kind_names[] = {"blocks",   "global",  "stack",  "thread_local", "mapping",
                                         "unbooked", "runtime", "kernel", "annotation"};
const char *const possible_reason_names[] = {"indirect", "unaligned", "tagged", "unseen"};

struct figure amount_text(struct amount amount)
{
    struct figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s in %s", units_size(amount.bytes).text,
               units_count_of(amount.blocks, "block").text);
    return figure;
}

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
        if (!scan->at_exit && ending != ENDING_RUNNING && totals->outdated++ == 0)
            totals->lacking = scan->process;
        if (!scan->at_exit && (!totals->live_scan_ns || scan->elapsed_ns < totals->live_scan_ns))
            totals->live_scan_ns = scan->elapsed_ns;
        amount_add(&totals->reachable, scan->reachable);
    }
}

static void add_unscanned(struct leak_totals *totals, const struct selection *selection, bool *seen)
{
    const struct profile *profile = selection->profile;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        if (seen[site->process.index] || site->space != SPACE_HEAP || !site->account.live_blocks ||
            !selection_has_process(selection, site->process))
            continue;
        seen[site->process.index] = true;
        if (profile_process(profile, site->process)->ending != ENDING_REPLACED &&
            totals->unscanned++ == 0)
            totals->lacking = site->process;
    }
}

/* A scan cannot judge what was not recorded, whether or not it knew of that. */
static void add_losses(struct leak_totals *totals, const struct selection *selection)
{
    for (uint32_t i = 1; i < selection->profile->notes->len; i++) {
        const struct note *note = &g_array_index(selection->profile->notes, struct note, i);
        if (note->partial &&
            (!note->process.index || selection_has_process(selection, note->process)))
            totals->gaps |= SCAN_GAP_LOSSES;
    }
}

struct leak_totals leaks_total(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct leak_totals totals = {0};
    if (!selection_knows(selection, NEEDS_SCAN))
        return totals;
    g_autofree bool *scanned = g_new0(bool, profile->processes->len);
    add_scans(&totals, selection, scanned);
    add_unscanned(&totals, selection, scanned);
    add_losses(&totals, selection);
    totals.stale = totals.outdated ||
                   (totals.live_scan_ns && totals.live_scan_ns + SECOND_NS < profile->duration_ns);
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
    for (uint32_t i = 1; i < profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(profile, i);
        if (selection_has_site(&heap, profile_site(profile, hold->site)))
            amount_add(&totals.possibly_held, hold->amount);
    }
    return totals;
}

/* By site id: the most that a scan can have reached. Only the largest holders are kept, so what
 * they leave unexplained may be any site's. */
static struct amount *bound_reached(const struct profile *profile)
{
    g_autofree struct amount *unexplained = g_new0(struct amount, profile->processes->len);
    for (uint32_t i = 1; i < profile->scans->len; i++)
        unexplained[profile_scan(profile, i)->process.index] = profile_scan(profile, i)->reachable;
    struct amount *bounds = g_new0(struct amount, profile->sites->len);
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        const struct holder *holder = profile_holder(profile, i);
        if (holder->kind != HOLDER_BLOCKS)
            continue;
        amount_add(&bounds[holder->site.index], holder->own);
        amount_take(&unexplained[holder->process.index], holder->own);
    }
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        amount_add(&bounds[id.index], unexplained[profile_site(profile, id)->process.index]);
    return bounds;
}

struct unleaked *leaks_find_unleaked(const struct profile *profile)
{
    g_autofree const struct scan **scans = g_new0(const struct scan *, profile->processes->len);
    for (uint32_t i = 1; i < profile->scans->len; i++)
        scans[profile_scan(profile, i)->process.index] = profile_scan(profile, i);
    g_autofree struct amount *unreached = g_new0(struct amount, profile->sites->len);
    for (uint32_t i = 1; i < profile->leaks->len; i++)
        amount_add(&unreached[profile_leak(profile, i)->site.index],
                   profile_leak(profile, i)->amount);
    for (uint32_t i = 1; i < profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(profile, i);
        amount_add(&unreached[hold->site.index], hold->amount);
    }

    g_autofree struct amount *bounds = bound_reached(profile);
    struct unleaked *all = g_new0(struct unleaked, profile->sites->len);
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        const struct scan *scan = scans[site->process.index];
        if (!scan)
            continue;
        struct amount rest = {site->account.live, site->account.live_blocks}, newer = {0};
        amount_take(&rest, unreached[id.index]);
        if (!scan->at_exit) {
            newer = rest;
            amount_take(&newer, bounds[id.index]);
            /* A block that has only grown is still the one that was reached. */
            newer = newer.bytes && newer.blocks ? newer : (struct amount){0};
        }
        all[id.index] = (struct unleaked){rest, newer};
    }
    return all;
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

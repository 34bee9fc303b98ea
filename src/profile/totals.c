#include "profile/totals.h"

enum { NEGLIGIBLE_DIVISOR = 100 };

bool totals_counts_process(const struct selection *selection, struct process_id id)
{
    if (!id.index || !selection_has_process(selection, id))
        return false;
    const struct process *process = profile_process(selection->profile, id);
    struct window window = selection->window;
    return !window.to_ns || (process->start_ns <= window.to_ns &&
                             (!process->end_ns || process->end_ns > window.from_ns));
}

static void add_process(struct totals *totals, const struct selection *selection,
                        struct process_id id)
{
    struct process_id predecessor = profile_predecessor(selection->profile, id);
    const struct process *process = profile_process(selection->profile, id);
    /* The program before it may be among those that are summed up. */
    bool goes_on = predecessor.index ? totals_counts_process(selection, predecessor)
                                     : process->origin == ORIGIN_EXEC && !selection->processes &&
                                           !selection->window.to_ns;
    totals->image_count += process_weight(process);
    if (totals_counts_process(selection, id) && !goes_on)
        totals->process_count += process_weight(process);

    const struct account *account = &totals->by_process[id.index];
    account_add(&totals->all, account);
    uint64_t most = totals->by_process[totals->largest.index].peak;
    if (account->peak > most || (!most && !totals->largest.index))
        totals->largest = id;
}

static void add_processes(struct totals *totals, const struct selection *selection)
{
    totals->all = totals->by_process[0];
    for (struct process_id id = {1}; id.index < selection->profile->processes->len; id.index++)
        if (selection_has_process(selection, id))
            add_process(totals, selection, id);
    totals->all.peak = totals->by_process[totals->largest.index].peak;
    totals->all.peak_blocks = totals->by_process[totals->largest.index].peak_blocks;
}

void totals_init(struct totals totals[SPACE_COUNT], const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    for (int space = 0; space < SPACE_COUNT; space++)
        totals[space] =
            (struct totals){.by_process = g_new0(struct account, profile->processes->len)};
    struct selection any_space = *selection;
    for (struct site_id id = {1}; id.index < selection_sites(selection)->len; id.index++) {
        const struct site *site = selection_site(selection, id);
        any_space.space = site->space;
        if (selection_has_site(&any_space, site))
            account_add(&totals[site->space].by_process[site->process.index], &site->account);
    }
    for (int space = 0; space < SPACE_COUNT; space++)
        add_processes(&totals[space], selection);
}

void totals_deinit(struct totals totals[SPACE_COUNT])
{
    for (int space = 0; space < SPACE_COUNT; space++)
        g_clear_pointer(&totals[space].by_process, g_free);
}

uint64_t totals_remains(const struct totals *totals, const struct selection *selection)
{
    uint64_t remains = 0;
    bool any_runs = false;
    for (struct process_id id = {1}; id.index < selection->profile->processes->len; id.index++) {
        if (profile_process(selection->profile, id)->ending == ENDING_RUNNING)
            any_runs |= selection_has_process(selection, id);
        else
            remains += totals->by_process[id.index].live;
    }
    /* A stretch has its own note. */
    return any_runs && !selection->window.to_ns && remains > totals->all.live / NEGLIGIBLE_DIVISOR
               ? remains
               : 0;
}

uint64_t totals_timeline_peak(const struct selection *selection, enum space space)
{
    uint64_t peak = 0;
    for (uint32_t i = 1; space != SPACE_POOLED && i < selection_ticks(selection)->len; i++) {
        const struct tick *tick = selection_tick(selection, i);
        peak = MAX(peak, space == SPACE_HEAP ? MAX(tick->heap, tick->heap_high) : tick->mapped);
    }
    return peak;
}

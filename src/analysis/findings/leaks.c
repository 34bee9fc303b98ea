/* What the leak scans found, and what they could not judge. */
#include "analysis/findings/findings.h"

static void find_gaps(struct findings *findings, const struct leak_totals *totals)
{
    static const char *const gaps[] = {
        "A thread could not be held, so blocks that only it points to may be called leaked.",
        "Recording began in mid-run, so older blocks are not judged and may hide newer leaks.",
        "Its figures are estimates, and unsampled blocks may hide leaks. Record without --sample.",
        "Blocks allocated while paused are not judged, and may hide other leaks.",
        "The recorder missed some blocks, which are not judged and may hide other leaks.",
        "Its leaks are a lower bound: without --leaks, old contents of recycled blocks hide some."};
    if (profile_is_inspection(findings->selection->profile)) {
        findings_add(findings, (struct finding){.kind = FINDING_PARTIAL_SCAN},
                     "Sizes are the allocator's, a little above what was asked for. Stale words "
                     "can hide leaks.");
        return;
    }
    g_autoptr(GString) text = g_string_new("Partial scan:");
    if (totals->unscanned)
        g_string_append_printf(text,
                               " %s had no scan, for being killed, unreadable or still running.",
                               units_count_of(totals->unscanned, "process").text);
    if (totals->outdated)
        g_string_append_printf(text, " %s ran on after the last scan.",
                               units_count_of(totals->outdated, "process").text);
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        if (totals->gaps >> i & 1)
            g_string_append_printf(text, " %s", gaps[i]);
    findings_add(findings, (struct finding){FINDING_PARTIAL_SCAN, .warning = true}, "%s",
                 text->str);
}

static void find_replaced(struct findings *findings)
{
    const struct profile *profile = findings->selection->profile;
    uint64_t bytes = 0;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (profile_process(profile, id)->ending == ENDING_REPLACED)
            bytes += findings->totals[SPACE_HEAP].by_process[id.index].live;
    if (bytes)
        findings_add(findings, (struct finding){FINDING_REPLACED, .value = bytes},
                     "Not judged: %s that programs held when they called exec.",
                     units_size(bytes).text);
}

void find_leaks(struct findings *findings)
{
    const struct selection *selection = findings->selection;
    const struct leak_totals *totals = &findings->leaks;
    if (totals->coverage == COVERAGE_NONE || selection->space != SPACE_HEAP)
        return;
    struct amount leaked = totals->direct;
    amount_add(&leaked, totals->indirect);
    g_autoptr(GString) line =
        g_string_new(totals->gaps || totals->unscanned ? "no leaks found" : "no leaks");
    if (totals->gaps & SCAN_GAP_LOSSES)
        g_string_assign(line, profile_is_inspection(selection->profile)
                                  ? "leaks are unknown: none is among the blocks that were found"
                                  : "leaks are unknown: none is among the recorded blocks");
    if (selection->stacks)
        g_string_append(line, " in these stacks");
    if (leaked.blocks)
        g_string_printf(line, "leaked %s%s", selection->profile->sample_interval ? "about " : "",
                        amount_text(leaked).text);
    if (totals->stale)
        g_string_append_printf(line, " when scanned at %s",
                               units_duration(totals->live_scan_ns).text);
    if (totals->possibly_held.blocks)
        g_string_append_printf(line, "; %s possibly held", amount_text(totals->possibly_held).text);
    if (totals->suppressed.blocks)
        g_string_append_printf(line, "; suppressions hid %s", amount_text(totals->suppressed).text);
    findings_add(findings,
                 (struct finding){FINDING_LEAKS, leaked.blocks > 0, .value = leaked.bytes}, "%s",
                 line->str);
    if (totals->coverage == COVERAGE_PARTIAL)
        find_gaps(findings, totals);
    find_replaced(findings);
}

/* What qualifies the measurements of resident memory, and an allocator that keeps much of it. */
#include "profile/resident.h"
#include "analysis/findings/findings.h"

enum { NOTABLE_BYTES = 1 << 20, NOTABLE_DIVISOR = 20, NOTABLY_KEPT = 32 << 20 };

static bool is_notably_more(uint64_t more, uint64_t less)
{
    return more > less && more - less >= MAX(NOTABLE_BYTES, more / NOTABLE_DIVISOR);
}

void find_resident(struct findings *findings)
{
    const struct selection *selection = findings->selection;
    struct resident_pair pair = resident_of_largest(selection);
    const struct resident *peak = pair.peak, *end = pair.end;
    if (!peak)
        return;
    uint64_t heap_peak = findings->totals[SPACE_HEAP].by_process[peak->process.index].peak;
    uint64_t kept = peak->parts[RESIDENT_ALLOCATOR], highest = resident_highest(selection, pair);
    uint64_t end_ns = profile_process(selection->profile, end->process)->end_ns;
    const char *remedy = resident_remedy(selection->profile, peak);
    if (resident_is_mostly_kept(peak) && kept >= NOTABLY_KEPT &&
        resident_total(peak) / 2 >= heap_peak)
        findings_add(findings, (struct finding){FINDING_ALLOCATOR, true, kept, .remedy = remedy},
                     "Of %s resident, the allocator kept %s beyond the live heap: see report --rss",
                     units_size(resident_total(peak)).text, units_size(kept).text);

    struct finding remark = {.kind = FINDING_RESIDENT};
    if (is_notably_more(highest, resident_total(peak)))
        findings_add(findings, remark, "%s it reached %s or more.",
                     profile_is_inspection(selection->profile) ? "Earlier" : "Between measurements",
                     units_size(highest).text);
    if (peak->live < heap_peak / 2 && is_notably_more(heap_peak, peak->live))
        findings_add(findings, remark,
                     "That is the peak of resident memory. The live heap had its own, of %s, at "
                     "another moment.",
                     units_size(heap_peak).text);
    if (!end->at_exit && end_ns > end->elapsed_ns && !selection->window.to_ns)
        findings_add(findings, remark, "The last measurement was %s before the process ended.",
                     units_duration(end_ns - end->elapsed_ns).text);
    if (is_notably_more(peak->live, peak->parts[RESIDENT_HEAP]))
        findings_add(findings, remark,
                     "%s %s of live heap was not resident: never touched, or swapped out.",
                     profile_is_inspection(selection->profile) ? "Another" : "At the peak, another",
                     units_size(peak->live - peak->parts[RESIDENT_HEAP]).text);
    if (is_notably_more(end->parts[RESIDENT_HEAP], end->live))
        findings_add(findings, remark,
                     "At the end, %s of the live heap was from before the recording.",
                     units_size(end->parts[RESIDENT_HEAP] - end->live).text);
    if (end->has_unbooked)
        findings_add(findings, remark,
                     "* With live blocks that were inherited by fork, or were allocated while "
                     "nothing was recorded.");
    if (selection_knows(selection, NEEDS_PAGES) && !selection_knows(selection, NEEDS_PINNING))
        findings_add(
            findings, remark,
            "What live blocks pin is not known: that takes a recording of every block, "
            "from the start and without --sample, and an allocator that heapledger knows.");
}

/* The view's totals, what qualifies them, and mappings that matter beside a heap. */
#include "analysis/findings/findings.h"
#include "profile/estimate.h"
#include "profile/resident.h"

/* Mappings are worth a mention from the first size and share, and dwarf a heap from the second. */
enum { NOTABLE_MAPPINGS = 1 << 20, NOTABLE_DIVISOR = 10, LARGE_MAPPINGS = 8 << 20, PER_HEAP = 2 };

static struct figure size_with_error(const struct profile *profile, enum space space,
                                     uint64_t bytes)
{
    struct figure size = units_size(bytes);
    if (space == SPACE_HEAP && profile->sample_interval)
        g_snprintf(size.text, sizeof size.text, "%s ± %s", units_size(bytes).text,
                   units_size(estimate_error(profile->sample_interval, bytes)).text);
    return size;
}

static char *peak_phrase(const struct findings *findings, enum space space)
{
    static const char *const labels[SPACE_COUNT] = {"", "mapped by the program: ", "in pools: "};
    const struct profile *profile = findings->selection->profile;
    const struct totals *totals = &findings->totals[space];
    uint64_t peak_ns =
        space == SPACE_HEAP ? selection_peak_ns(findings->selection, totals->largest) : 0;
    return g_strdup_printf("%speak %s%s%s%s", labels[space],
                           size_with_error(profile, space, totals->all.peak).text,
                           peak_ns ? " at " : "", peak_ns ? units_duration(peak_ns).text : "",
                           !totals->largest.index    ? " (several processes)"
                           : totals->image_count > 1 ? " (largest process)"
                                                     : "");
}

static char *live_phrase(const struct findings *findings, enum space space)
{
    const struct profile *profile = findings->selection->profile;
    struct figure size = size_with_error(profile, space, findings->totals[space].all.live);
    uint64_t to_ns = findings->selection->window.to_ns;
    if (to_ns)
        return g_strdup_printf("live %s at %s", size.text, units_duration(to_ns).text);
    return g_strdup_printf("live %s %s", profile_program_runs(profile) ? "now" : "at end",
                           size.text);
}

/* NULL if it is unknown. */
static char *count_phrase(const struct findings *findings, enum space space)
{
    const struct account *all = &findings->totals[space].all;
    struct figure count =
        units_count_of(all->allocations, space == SPACE_MAPPED ? "mapping" : "allocation");
    if (space != SPACE_HEAP)
        return findings->selection->window.to_ns ? NULL : g_strdup(count.text);
    return g_strdup_printf("%s%s (%s temporary)",
                           findings->selection->profile->sample_interval ? "about " : "",
                           count.text, units_share(all->temporary, all->allocations).text);
}

static void find_figures(struct findings *findings, enum space space)
{
    const struct selection *selection = findings->selection;
    const struct account *all = &findings->totals[space].all;
    g_autofree char *peak = peak_phrase(findings, space);
    g_autofree char *live = live_phrase(findings, space);
    g_autofree char *count = count_phrase(findings, space);
    bool may_leak = all->live && space == SPACE_HEAP && findings->leaks.coverage == COVERAGE_NONE &&
                    !selection->window.to_ns && !selection->profile->log;
    findings_add(findings, (struct finding){FINDING_PEAK, .value = all->peak}, "%s", peak);
    findings_add(findings, (struct finding){FINDING_LIVE, .value = all->live}, "%s", live)->remedy =
        may_leak ? "Record with --leaks to see what leaked." : NULL;
    if (count)
        findings_add(findings, (struct finding){FINDING_ALLOCATIONS, .value = all->allocations},
                     "%s", count);
}

static void find_inspected(struct findings *findings)
{
    uint64_t live = findings->totals[SPACE_HEAP].all.live;
    findings_add(findings, (struct finding){FINDING_LIVE, .value = live}, "live %s",
                 units_size(live).text)
        ->phrases[1] =
        g_strdup_printf("%s free in the heap",
                        units_size(profile_program(findings->selection->profile)->free_heap).text);
}

static void find_caveats(struct findings *findings, enum space space)
{
    const struct selection *selection = findings->selection;
    const struct totals *totals = &findings->totals[space];
    uint64_t together = totals_timeline_peak(selection, space);
    if (totals->process_count > 1 && !selection->processes && !selection->stacks)
        findings_add(findings, (struct finding){FINDING_PROCESSES, .value = totals->process_count},
                     "%s", units_count_of(totals->process_count, "process").text)
            ->phrases[1] =
            together > totals->all.peak
                ? g_strdup_printf("together they peaked at %s (sampled)", units_size(together).text)
                : NULL;
    uint64_t margin = selection_peak_margin(selection, totals->largest);
    if (space == SPACE_HEAP && margin)
        findings_add(findings, (struct finding){FINDING_MARGIN, .value = margin},
                     "With several threads, the true peak may be up to %s higher",
                     units_size(margin).text);
    uint64_t remains = totals_remains(totals, selection);
    if (remains)
        findings_add(findings, (struct finding){FINDING_REMAINS, true, .value = remains},
                     "The running processes hold %s. The other %s was left by programs that have "
                     "ended or called exec.",
                     units_size(totals->all.live - remains).text, units_size(remains).text);
}

static uint64_t mappings_seen(struct resident_pair pair)
{
    return pair.peak ? MAX(pair.peak->parts[RESIDENT_MAPPINGS], pair.end->parts[RESIDENT_MAPPINGS])
                     : 0;
}

static void find_address_space(struct findings *findings)
{
    const struct selection *selection = findings->selection;
    const struct totals *mapped = &findings->totals[SPACE_MAPPED];
    g_autofree struct resident_pair *pairs = resident_by_process(selection);
    struct resident_pair pair = pairs[mapped->largest.index];
    if (!pair.peak || selection->stacks)
        return;
    /* Forked processes fill a shared mapping too, each its part, and some between measurements. */
    uint64_t highest = resident_highest(selection, pair), in_forks = 0, seen = mappings_seen(pair);
    for (struct process_id id = {1}; id.index < selection->profile->processes->len; id.index++) {
        if (profile_process(selection->profile, id)->origin != ORIGIN_FORKED ||
            id.index == mapped->largest.index)
            continue;
        highest = MAX(highest, resident_ceiling(selection->profile));
        in_forks += mappings_seen(pairs[id.index]);
        seen = MAX(seen, mappings_seen(pairs[id.index]));
    }
    if (highest + in_forks > mapped->all.peak / 2)
        return;
    /* If the mappings were gone when it was measured, only the total says anything about them. */
    bool gone =
        pair.peak->at_exit && mapped->by_process[mapped->largest.index].live < mapped->all.peak / 2;
    seen = gone ? highest : seen;
    findings_add(findings, (struct finding){FINDING_ADDRESS_SPACE, .value = seen},
                 "Most of that is only address space: %s %s was seen resident",
                 units_size(seen).text, gone ? "of the whole process" : "of it");
}

/* Such as the address space that OpenBLAS reserves when numpy is imported. */
static uint64_t reserved_by_imports(struct findings *findings)
{
    const struct selection *selection = findings->selection;
    if (!places_have_scripts(findings->paths->places))
        return 0;
    struct process_id largest = findings->totals[SPACE_MAPPED].largest;
    g_autofree struct resident_pair *pairs = resident_by_process(selection);
    if (!pairs[largest.index].peak || mappings_seen(pairs[largest.index]) >= LARGE_MAPPINGS)
        return 0;
    uint64_t bytes = 0;
    for (struct site_id id = {1}; id.index < selection_sites(selection)->len; id.index++) {
        const struct site *site = selection_site(selection, id);
        if (site->space == SPACE_MAPPED && site->process.index == largest.index &&
            headings_find(&findings->paths->headings, site).loading)
            bytes += site->account.peak;
    }
    return bytes;
}

static void find_mappings(struct findings *findings, enum space space)
{
    uint64_t mapped = findings->totals[SPACE_MAPPED].all.peak;
    uint64_t heap = findings->totals[SPACE_HEAP].all.peak;
    uint64_t notable =
        mapped - (space == SPACE_HEAP ? MIN(mapped, reserved_by_imports(findings)) : 0);
    if (space == SPACE_POOLED || notable < NOTABLE_MAPPINGS || notable < heap / NOTABLE_DIVISOR)
        return;
    find_address_space(findings);
    if (space == SPACE_MAPPED)
        return;
    /* Address space that was never resident is no reason to doubt the heap's figures. */
    uint64_t used = MIN(mapped, resident_bounds_of(findings->selection).most);
    g_autofree char *peak = peak_phrase(findings, SPACE_MAPPED);
    struct finding finding = {FINDING_MAPPINGS, used >= LARGE_MAPPINGS && used / PER_HEAP >= heap,
                              mapped,
                              .phrases = {NULL, live_phrase(findings, SPACE_MAPPED),
                                          count_phrase(findings, SPACE_MAPPED)},
                              .remedy = "Report with --mapped to see where."};
    findings_add(findings, finding, "%s", peak);
}

void find_totals(struct findings *findings)
{
    const struct selection *selection = findings->selection;
    enum space space = selection->space;
    if (profile_is_inspection(selection->profile)) {
        find_inspected(findings);
    } else if (findings->totals[space].all.allocations || findings->totals[space].all.peak) {
        find_figures(findings, space);
        find_caveats(findings, space);
    } else {
        findings_add(findings, (struct finding){.kind = FINDING_EMPTY}, "No %s %s.",
                     (const char *[]){"allocations", "mappings", "blocks of pools"}[space],
                     selection->stacks         ? "match"
                     : selection->window.to_ns ? "are known in this stretch"
                                               : "were recorded");
    }
    find_mappings(findings, space);
}

#include "analysis/compare/budget.h"

#include "analysis/stacks/patterns.h"
#include "base/units.h"
#include "profile/leaks.h"
#include "profile/resident.h"
#include "profile/totals.h"

#include <math.h>

/* A child with less does not wait to be measured as it exits. */
enum { LEAST_MEASURED_HEAP = 4 << 20 };

static bool is_compared(const struct budget *budget, const struct subject *baseline,
                        enum metric metric)
{
    if (!baseline)
        return false;
    if (budget->chooses_compared)
        return budget->compared[metric];
    return metric == METRIC_PEAK || metric == METRIC_ALLOCATIONS ||
           (metric == METRIC_LEAKED && profile_has_scan(baseline->selection.profile));
}

bool budget_limits_heap(const struct budget *budget)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (budget->limited[metric])
            return true;
    return false;
}

bool budget_needs_scan(const struct budget *budget, const struct subject *baseline)
{
    return budget->limited[METRIC_LEAKED] || is_compared(budget, baseline, METRIC_LEAKED);
}

static struct account total_of(const struct subject *subject)
{
    struct totals totals[SPACE_COUNT];
    totals_init(totals, &subject->selection);
    struct account all = totals[SPACE_HEAP].all;
    totals_deinit(totals);
    return all;
}

static bool refuse(const struct subject *subject, const char *reason, struct error *error)
{
    return error_set(error, "%s: cannot be judged: %s", subject->name, reason);
}

static const char *process_fault(const struct subject *subject)
{
    const struct profile *profile = subject->selection.profile;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        const struct process *process = profile_process(profile, id);
        if (subject->selection.processes && process->summed && !process->executable)
            return "so many programs ran that some have lost their names; leave out --process";
        if (!selection_has_process(&subject->selection, id))
            continue;
        if (process->inspected)
            return "it is an inspection, which knows no peak and may miss leaks; record with "
                   "heapledger run";
        if (process->attached)
            return "it began in mid-run, so older blocks are missing; record with heapledger run";
        if (process->ending == ENDING_RUNNING)
            return process->pid == profile_process(profile, (struct process_id){1})->pid
                       ? "it is incomplete, as the program was still running; let it end"
                       : "it is incomplete, as a process was still running; record with run --wait";
    }
    return NULL;
}

static bool was_paused_throughout(const struct subject *subject)
{
    const struct profile *profile = subject->selection.profile;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (selection_has_process(&subject->selection, id) && profile_process(profile, id)->skipped)
            return !total_of(subject).allocations;
    return false;
}

static bool refuse_unscanned(const struct subject *subject, const struct leak_totals *leaks,
                             struct error *error)
{
    const struct process *process = profile_process(subject->selection.profile, leaks->lacking);
    g_autofree char *name = process_name(process);
    uint32_t others = leaks->unscanned + leaks->outdated - 1;
    return error_set(error,
                     "%s: cannot be judged: %s (pid %u)%s%s ended without a leak scan, as a killed "
                     "process does; let %s exit, or choose others with --process",
                     subject->name, name, process->pid, others ? " and " : "",
                     others ? units_count_of(others, "other process").text : "",
                     others ? "them" : "it");
}

static bool check_scans(const struct subject *subject, struct error *error)
{
    struct leak_totals leaks = leaks_total(&subject->selection);
    if (leaks.coverage == COVERAGE_NONE)
        return refuse(subject,
                      profile_has_scan(subject->selection.profile)
                          ? "the chosen processes have no leak scan"
                          : "it has no leak scan; record with --leaks, and let the program exit",
                      error);
    if (leaks.outdated && !leaks.unscanned &&
        profile_process(subject->selection.profile, leaks.lacking)->ending == ENDING_EXITED)
        return refuse(subject,
                      "a process ran on after its leak scan; record with --leaks, and let it exit",
                      error);
    if (leaks.lacking.index)
        return refuse_unscanned(subject, &leaks, error);
    return leaks.coverage == COVERAGE_FULL ||
           refuse(subject, "its leak scan is partial; heapledger leaks says why", error);
}

static bool check_subject(const struct subject *subject, bool needs_scan, struct error *error)
{
    const struct profile *profile = subject->selection.profile;
    for (uint32_t i = 1; i < profile->notes->len; i++) {
        const struct note *note = &g_array_index(profile->notes, struct note, i);
        if (note->partial)
            return error_set(error, "%s: cannot be judged: it is incomplete. %s", subject->name,
                             note->text);
    }
    if (profile->sample_interval)
        return refuse(
            subject, "it is sampled, so its figures are estimates; record without --sample", error);
    const char *fault = process_fault(subject);
    if (!fault && was_paused_throughout(subject))
        fault = "it was paused throughout";
    return fault ? refuse(subject, fault, error) : !needs_scan || check_scans(subject, error);
}

/* Returns a process that may have much waste which nobody measured, or NULL. Without a
 * measurement in exit(), it has at best an earlier census. */
static const struct process *find_unmeasured(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    g_autofree bool *measured = g_new0(bool, profile->processes->len);
    for (uint32_t i = 1; i < profile->page_censuses->len; i++) {
        const struct page_census *census = profile_page_census(profile, i);
        measured[census->process.index] |=
            census->moment == WASTE_AT_END && (census->knows_pinned || metric != METRIC_PINNED);
    }
    struct totals totals[SPACE_COUNT];
    totals_init(totals, selection);
    g_autofree struct resident_pair *pairs = resident_by_process(selection);
    const struct process *found = NULL;
    for (struct process_id id = {1}; !found && id.index < profile->processes->len; id.index++)
        if (totals[SPACE_HEAP].by_process[id.index].peak >= LEAST_MEASURED_HEAP &&
            (!measured[id.index] || !pairs[id.index].end || !pairs[id.index].end->at_exit))
            found = profile_process(profile, id);
    totals_deinit(totals);
    return found;
}

static bool check_metric(const struct subject *subject, enum metric metric, struct error *error)
{
    if (!selection_has_metric(&subject->selection, metric))
        return error_set(error, "%s: cannot be judged on %s: it has no %s", subject->name,
                         metric_names[metric], evidence_lack(metric_needs(metric)));
    const struct process *process =
        metric_needs_pages(metric) ? find_unmeasured(&subject->selection, metric) : NULL;
    if (!process)
        return true;
    g_autofree char *name = process_name(process);
    return error_set(
        error,
        "%s: cannot be judged on %s: that was not measured at the exit of %s (pid %u); "
        "record that alone and let it exit, or choose others with --process",
        subject->name, metric_names[metric], name, process->pid);
}

/* Estimates and figures of pages are judged only on request. check_scans() sees to leaks. */
static bool check_evidence(const struct subject *subject, const bool *judged, struct error *error)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (judged[metric] && metric != METRIC_LEAKED && !check_metric(subject, metric, error))
            return false;
    return true;
}

/* A suppression cannot hide a leak by a frame that was cut, and that would raise the limit. */
static bool check_baseline_leaks(const struct subject *baseline, struct error *error)
{
    struct subject cut = *baseline;
    g_autofree bool *is_cut = profile_find_cut_stacks(cut.selection.profile);
    cut.selection.stacks = is_cut;
    return !is_cut || !total_of(&cut).leaked ||
           refuse(baseline,
                  "some of its leaks have cut stacks, which suppressions may miss; "
                  "use --max-leaked, or compare another --metric",
                  error);
}

bool budget_check_baseline(const struct budget *budget, const struct subject *baseline,
                           struct error *error)
{
    bool compares_leaks = is_compared(budget, baseline, METRIC_LEAKED);
    return check_subject(baseline, compares_leaks, error) &&
           (!compares_leaks || check_baseline_leaks(baseline, error)) &&
           check_evidence(baseline, budget->compared, error);
}

/* In millionths of a percent, so that exactly 0.3% more passes a limit of 0.3%. */
static uint64_t grown_by(uint64_t value, double percent)
{
    __uint128_t parts = (uint64_t)fmin(round(percent * 1e6), 0x1p62);
    return (uint64_t)MIN(value + value * parts / 100000000, UINT64_MAX);
}

static void add_verdict(GArray *verdicts, struct verdict verdict)
{
    verdict.over = verdict.value > verdict.limit;
    g_array_append_val(verdicts, verdict);
}

/* The kernel counts resident memory, so what the heap's figures lack does not matter. */
static bool judge_resident(GArray *verdicts, uint64_t limit, const struct subject *subject,
                           struct error *error)
{
    const char *fault = process_fault(subject);
    if (fault)
        return refuse(subject, fault, error);
    struct resident_bounds bounds = resident_bounds_of(&subject->selection);
    if (bounds.least <= limit && bounds.most > limit)
        return refuse(subject,
                      bounds.most == UINT64_MAX
                          ? "its resident memory was not measured to the end; record it with "
                            "heapledger run --wait"
                          : "some process passed --max-resident, and it may be a chosen one; "
                            "record those alone, or leave out --process",
                      error);
    add_verdict(verdicts,
                (struct verdict){.metric = METRIC_PEAK,
                                 .resident = true,
                                 .value = bounds.least > limit ? bounds.least : bounds.most,
                                 .limit = limit});
    return true;
}

GArray *budget_judge(const struct budget *budget, const struct subject *subject,
                     const struct subject *baseline, struct error *error)
{
    if ((baseline || budget_limits_heap(budget)) &&
        !check_subject(subject, budget_needs_scan(budget, baseline), error))
        return NULL;
    if (!check_evidence(subject, budget->limited, error) ||
        !check_evidence(subject, budget->compared, error))
        return NULL;
    struct account now = total_of(subject);
    struct account before = baseline ? total_of(baseline) : (struct account){0};
    g_autoptr(GArray) verdicts = g_array_new(FALSE, FALSE, sizeof(struct verdict));
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        struct verdict verdict = {
            .metric = metric, .value = metric_value(metric, &now), .limit = budget->limits[metric]};
        if (budget->limited[metric])
            add_verdict(verdicts, verdict);
        verdict.relative = true;
        verdict.baseline = metric_value(metric, &before);
        verdict.growth_percent = budget->growth_percent;
        verdict.limit = grown_by(verdict.baseline, budget->growth_percent);
        if (is_compared(budget, baseline, metric))
            add_verdict(verdicts, verdict);
    }
    if (budget->limits_resident &&
        !judge_resident(verdicts, budget->resident_limit, subject, error))
        return NULL;
    return g_steal_pointer(&verdicts);
}

bool verdicts_pass(const GArray *verdicts)
{
    for (uint32_t i = 0; i < verdicts->len; i++)
        if (g_array_index(verdicts, struct verdict, i).over)
            return false;
    return true;
}

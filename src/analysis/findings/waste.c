/* Much memory that live blocks pin, or that they have and never touched. */
#include "profile/waste.h"
#include "analysis/findings/findings.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "profile/resident.h"

/* Much is at least this, and this part of what was resident, or of what was live. */
enum { LEAST_BYTES = 32 << 20, LEAST_DIVISOR = 4, LONGEST_NAME = 40 };

static uint64_t whole_of(const struct selection *selection, enum metric metric)
{
    const struct profile *profile = selection->profile;
    g_autofree const struct page_census **worst = waste_worst_censuses(profile, metric);
    uint64_t whole = 0;
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (worst[id.index] && selection_has_process(selection, id))
            whole += metric == METRIC_PINNED ? worst[id.index]->resident : worst[id.index]->live;
    return whole;
}

static void find_metric(struct findings *findings, enum metric metric, const char *what,
                        const char *option)
{
    const struct selection *selection = findings->selection;
    uint64_t bytes = metric_value(metric, &findings->totals[SPACE_HEAP].all);
    if (!selection_has_metric(selection, metric) || bytes < LEAST_BYTES ||
        bytes < whole_of(selection, metric) / LEAST_DIVISOR)
        return;
    CLEANUP(ranking_deinit) struct ranking ranking = {0};
    ranking_init(&ranking, findings->paths,
                 &(struct ranking_query){*selection, metric, .by = BY_LINE, .top = 1});
    if (!ranking.count)
        return;
    const struct entry *top = ranking.entries;
    g_autofree char *name = text_fit(top->place->name ?: "[unknown]", LONGEST_NAME);
    findings_add(findings,
                 (struct finding){FINDING_WASTE, metric == METRIC_PINNED, bytes, top->place,
                                  .place_value = top->value},
                 "%s %s, %s from %s: see report %s", units_size(bytes).text, what,
                 units_share(top->value, bytes).text, name, option);
}

/* A process may have been filling its buffers when it was last measured. */
static bool outgrew_measurements(const struct selection *selection, uint64_t untouched)
{
    struct resident_pair pair = resident_of_largest(selection);
    return pair.end && !pair.end->at_exit &&
           resident_bounds_of(selection).least >
               resident_total(pair.peak) + untouched / LEAST_DIVISOR;
}

void find_waste(struct findings *findings)
{
    find_metric(findings, METRIC_PINNED, "of freed memory was pinned by live blocks", "--rss");
    uint64_t untouched = findings->totals[SPACE_HEAP].all.untouched;
    if (untouched && !outgrew_measurements(findings->selection, untouched))
        find_metric(findings, METRIC_UNTOUCHED, "of live blocks was never touched",
                    "--metric untouched");
}

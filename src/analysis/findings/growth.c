/* The growth that belongs on a first screen, or why there is none, and the words for a trend. */
#include "analysis/findings/findings.h"
#include "analysis/stacks/patterns.h"
#include "base/clock.h"
#include "profile/ticks.h"

enum { SMALLEST_NOTABLE_GAIN = 1024, FEWEST_SAMPLES = 5, MINOR_DIVISOR = 100 };

const char *growth_outcome(const struct trend *trend)
{
    return trend->freed      ? "freed"
           : trend->stopped  ? "stopped"
           : trend->levelled ? "slowed down"
                             : NULL;
}

static char *speed(const struct trend *trend)
{
    static const struct {
        const char *name;
        double seconds;
    } periods[] = {{"s", 1}, {"min", 60}, {"h", 3600}};
    /* A slow leak reads better by the hour, if it was watched for that long. */
    uint64_t span_ns = trend->until_ns - trend->since_ns;
    size_t period = 0;
    while (period + 1 < G_N_ELEMENTS(periods) &&
           trend_rate(trend) * periods[period].seconds < 1024 &&
           (double)span_ns / SECOND_NS >= periods[period + 1].seconds)
        period++;
    double amount = MIN(trend_rate(trend) * periods[period].seconds + 0.5, 0x1p63);
    return g_strdup_printf("%s/%s for %s", units_size((uint64_t)amount).text, periods[period].name,
                           units_duration(span_ns).text);
}

char *growth_pace(const struct profile *profile, const struct trend *trend)
{
    g_autofree char *how =
        ticks_are_calls(profile)
            ? g_strconcat("over ", units_count_of(trend->until_ns - trend->since_ns, "call").text,
                          NULL)
            : speed(trend);
    const char *outcome = growth_outcome(trend);
    return g_strdup_printf("grew in %u of %u ticks, %s, to %s%s%s", trend->rises, trend->ticks, how,
                           units_size(trend->reached).text, outcome ? ", then " : "",
                           outcome ?: "");
}

char *growth_whose(const struct findings *findings, const struct grower *grower)
{
    const struct profile *profile = findings->selection->profile;
    if (findings->totals[SPACE_HEAP].process_count < 2)
        return NULL;
    struct process_id id = profile_site(profile, grower->entry.heaviest)->process;
    const struct process *process = profile_process(profile, id);
    g_autofree char *name = process_label(profile, id);
    GString *text = g_string_new("in ");
    if (grower->summed)
        g_string_append_printf(text, "%u processes together, most in ", grower->processes);
    g_string_append(text, name);
    if (process->ending == ENDING_KILLED || growth_was_cut_short(process))
        g_string_append_printf(text, ", which %s", process_ending_text(process).text);
    if (!grower->summed && grower->processes > 1)
        g_string_append_printf(text, "; it also grew in %s",
                               units_count_of(grower->processes - 1, "other process").text);
    return g_string_free(text, FALSE);
}

static void find_caveats(struct findings *findings)
{
    const struct growth *growth = &findings->growth;
    struct finding note = {.kind = FINDING_GROWTH_NOTE};
    if (!findings_get(findings, FINDING_GROWTH))
        findings_add(findings, note, "%s",
                     profile_is_inspection(findings->selection->profile)
                         ? "Not known: inspect again later, and diff the two."
                     : growth->growers->len      ? "What grew is slight or brief."
                     : !growth->judged_processes ? "Not known: the timeline has too few ticks."
                     : growth->levelled->len     ? "What grew has levelled off."
                                                 : "Nothing keeps growing.");
    if (growth->brief_processes && growth->judged_processes)
        findings_add(findings, (struct finding){FINDING_GROWTH_NOTE, .warning = true},
                     "Not known for %s that died or failed: too few ticks saw %s.",
                     units_count_of(growth->brief_processes, "process").text,
                     growth->brief_processes > 1 ? "them" : "it");
    if (growth->jobs && !growth->growers->len)
        findings_add(
            findings, note,
            "Children that soon exited by themselves are judged only with --pid or --process.");
}

void findings_add_growth(struct findings *findings, enum grouping by)
{
    const struct profile *profile = findings->selection->profile;
    growth_init(&findings->growth, findings->paths, findings->selection, by);
    uint64_t least = MAX(SMALLEST_NOTABLE_GAIN, FEWEST_SAMPLES * profile->sample_interval);
    bool is_first = true;
    for (guint i = 0; i < findings->growth.growers->len; i++) {
        const struct grower *grower = &g_array_index(findings->growth.growers, struct grower, i);
        const struct trend *trend = &grower->trend;
        if (trend->gain < least || !trend_is_lasting(trend) ||
            growth_was_loading(findings->selection, &grower->entry, trend))
            continue;
        least = is_first ? MAX(least, trend->gain / MINOR_DIVISOR) : least;
        is_first = false;
        g_autofree char *pace = growth_pace(profile, trend);
        findings_add(findings,
                     (struct finding){FINDING_GROWTH, !growth_outcome(trend), trend->gain,
                                      grower->entry.place, trend->gain,
                                      .phrases = {NULL, growth_whose(findings, grower)},
                                      .grower = grower},
                     "%s", pace);
    }
    find_caveats(findings);
}

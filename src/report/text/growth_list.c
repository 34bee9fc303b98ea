#include "report/text/growth_list.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "profile/ticks.h"
#include "report/json/places.h"
#include "report/json/values.h"
#include "report/text/chains.h"
#include "report/text/headline.h"
#include "report/text/holders.h"
#include "report/text/section.h"

enum { SMALLEST_NOTABLE_GAIN = 1024, FEWEST_SAMPLES = 5, MINOR_DIVISOR = 100, LIST_CHAINS = 3 };

static const struct grower *grower_at(const GArray *growers, size_t index)
{
    return &g_array_index(growers, struct grower, index);
}

const char *growth_list_outcome(const struct trend *trend)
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

char *growth_list_pace(const struct profile *profile, const struct trend *trend)
{
    g_autofree char *how =
        ticks_are_calls(profile)
            ? g_strconcat("over ", units_count_of(trend->until_ns - trend->since_ns, "call").text,
                          NULL)
            : speed(trend);
    const char *outcome = growth_list_outcome(trend);
    return g_strdup_printf("grew in %u of %u ticks, %s, to %s%s%s", trend->rises, trend->ticks, how,
                           units_size(trend->reached).text, outcome ? ", then " : "",
                           outcome ?: "");
}

static void print_holders(struct layout *layout, const struct grower *grower)
{
    struct site_id site = grower->entry.heaviest;
    if (!selection_knows(layout->selection, NEEDS_SCAN))
        return;
    g_autofree uint32_t *ranks = g_new0(uint32_t, layout->profile->sites->len);
    ranks[site.index] = 1;
    /* Beside all that grew, so that the holders of a part say how much they hold. */
    uint64_t live = profile_site(layout->profile, site)->account.live;
    struct entry entry = {.value = grower->trend.freed ? live : MAX(live, grower->trend.reached)};
    holder_text_print(layout, &(struct ranking){.entries = &entry, .count = 1, .site_ranks = ranks},
                      0);
}

char *growth_list_whose(const struct layout *layout, const struct grower *grower)
{
    if (layout->totals[SPACE_HEAP].process_count < 2)
        return NULL;
    struct process_id id = profile_site(layout->profile, grower->entry.heaviest)->process;
    const struct process *process = profile_process(layout->profile, id);
    g_autofree char *name = layout_process(layout, id);
    GString *text = g_string_new("in ");
    if (grower->summed)
        g_string_append_printf(text, "%u processes together, most in ", grower->processes);
    g_string_append(text, name);
    if (process->ending == ENDING_KILLED || growth_was_cut_short(process))
        g_string_append_printf(text, ", which %s", headline_ending(process).text);
    if (!grower->summed && grower->processes > 1)
        g_string_append_printf(text, "; it also grew in %s",
                               units_count_of(grower->processes - 1, "other process").text);
    return g_string_free(text, FALSE);
}

static void print_remark(struct layout *layout, const char *text)
{
    screen_indent(&layout->screen, layout_row_indent(layout, METRIC_LIVE));
    screen_prose(&layout->screen, STYLE_PLAIN, "%s", text);
    screen_end_line(&layout->screen);
}

static void print_grower(struct layout *layout, enum grouping by, const struct grower *grower,
                         size_t chains)
{
    g_autofree char *pace = growth_list_pace(layout->profile, &grower->trend);
    layout_start_change(layout, METRIC_LIVE, 0, grower->trend.gain);
    section_print_heading(layout, grower->is_rest ? BY_LINE : by, &grower->entry);
    screen_phrase(&layout->screen, 2,
                  growth_list_outcome(&grower->trend) ? STYLE_FAINT : STYLE_WARNING, pace);
    screen_end_line(&layout->screen);
    if (grower->strands)
        chains_print(layout, METRIC_LIVE, grower->strands, chains);
    if (grower->is_rest)
        print_remark(layout, "many small stacks, which grow only when taken together");
    if (grower->space != layout->options->selection.space)
        print_remark(layout, grower->space == SPACE_MAPPED ? "in mappings, not the heap"
                                                           : "in a pool, not the heap");
    g_autofree char *whose = growth_list_whose(layout, grower);
    if (whose && (by != BY_PROCESS || grower->is_rest))
        print_remark(layout, whose);
    if (grower->strands)
        print_holders(layout, grower);
}

static void print_more(struct layout *layout, size_t count, const char *remedy)
{
    if (count == 0)
        return;
    screen_indent(&layout->screen, layout_row_indent(layout, METRIC_LIVE));
    screen_prose(&layout->screen, STYLE_FAINT, "and %s more: %s", units_count(count).text, remedy);
    screen_end_line(&layout->screen);
}

void growth_list_print_notable(struct layout *layout, size_t most)
{
    CLEANUP(growth_deinit) struct growth growth = {0};
    growth_init(&growth, &layout->paths, &layout->options->selection, BY_LINE);
    size_t shown = 0;
    uint64_t least = MAX(SMALLEST_NOTABLE_GAIN, FEWEST_SAMPLES * layout->profile->sample_interval);
    for (size_t i = 0; i < growth.growers->len && shown < most; i++) {
        const struct trend *trend = &grower_at(growth.growers, i)->trend;
        if (trend->gain < least || !trend_is_lasting(trend))
            continue;
        if (shown++ == 0) {
            layout_title(layout, "Growing");
            screen_end_line(&layout->screen);
            least = MAX(least, trend->gain / MINOR_DIVISOR);
        }
        print_grower(layout, BY_LINE, grower_at(growth.growers, i), 1);
    }
    if (shown > 0)
        print_more(layout, growth.growers->len - shown, "report --growth");
}

static void print_verdict(struct layout *layout, enum style style, const char *text)
{
    screen_indent(&layout->screen, LAYOUT_MARGIN);
    screen_prose(&layout->screen, style, "%s", text);
    screen_end_line(&layout->screen);
}

static void print_list(struct layout *layout, const char *title, const GArray *growers,
                       enum grouping by, size_t most)
{
    layout_title(layout, title);
    screen_end_line(&layout->screen);
    size_t shown = MIN(growers->len, most);
    for (size_t i = 0; i < shown; i++)
        print_grower(layout, by, grower_at(growers, i), LIST_CHAINS);
    print_more(layout, growers->len - shown, "--top all");
}

void growth_list_print(struct layout *layout, enum grouping by, size_t most)
{
    CLEANUP(growth_deinit) struct growth growth = {0};
    growth_init(&growth, &layout->paths, &layout->options->selection, by);
    print_list(layout, "Growing", growth.growers, by, most);
    g_autofree char *brief =
        g_strdup_printf("Not known for %s that died or failed: too few ticks saw %s.",
                        units_count_of(growth.brief_processes, "process").text,
                        growth.brief_processes > 1 ? "them" : "it");
    if (!growth.growers->len)
        print_verdict(layout, STYLE_PLAIN,
                      !growth.judged_processes ? "Not known: the timeline has too few ticks."
                      : growth.levelled->len   ? "What grew has levelled off."
                                               : "Nothing keeps growing.");
    if (growth.brief_processes && growth.judged_processes)
        print_verdict(layout, STYLE_WARNING, brief);
    if (growth.jobs && !growth.growers->len)
        print_verdict(
            layout, STYLE_FAINT,
            "Children that soon exited by themselves are judged only with --pid or --process.");
    if (growth.levelled->len)
        print_list(layout, "Levelled off", growth.levelled, by, most);
}

json_t *growth_list_json(const struct report_options *options, struct paths *paths,
                         const struct grower *grower)
{
    static const char *const spaces[] = {
        [SPACE_HEAP] = "heap", [SPACE_MAPPED] = "mapped", [SPACE_POOLED] = "pool"};
    const struct profile *profile = options->selection.profile;
    const struct trend *trend = &grower->trend;
    bool timed = !ticks_are_calls(profile);
    json_t *value = json_place(profile, grower->entry.place);
    json_object_update_new(
        value,
        json_pack("{so ss so so? so? so? so so so sb sb so so so sb}", "via",
                  json_text(grower->entry.heading.via), "space", spaces[grower->space], "gain",
                  json_count(trend->gain), "bytes_per_second",
                  timed ? json_real(trend_rate(trend)) : NULL, "since_ns",
                  timed ? json_count(trend->since_ns) : NULL, "until_ns",
                  timed ? json_count(trend->until_ns) : NULL, "ticks", json_count(trend->ticks),
                  "rises", json_count(trend->rises), "reached", json_count(trend->reached), "freed",
                  trend->freed, "stopped", trend->stopped, "stack",
                  json_stack(paths, paths_find(paths, &grower->entry.heading), options->depth),
                  "process",
                  json_count(profile_site(profile, grower->entry.heaviest)->process.index),
                  "processes", json_count(grower->processes), "summed", grower->summed));
    return value;
}

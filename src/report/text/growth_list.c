#include "report/text/growth_list.h"

#include "analysis/growth/process_lifetimes.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "report/json/places.h"
#include "report/json/values.h"
#include "report/text/chains.h"
#include "report/text/headline.h"
#include "report/text/holders.h"
#include "report/text/section.h"

enum {
    SMALLEST_NOTABLE_GAIN = 1024,
    FEWEST_SAMPLES = 5,
    MINOR_DIVISOR = 100,
    ENOUGH_TICKS = 20,
    LIST_CHAINS = 3
};

static const struct grower *grower_at(const struct growth *growth, size_t index)
{
    return &g_array_index(growth->growers, struct grower, index);
}

char *growth_list_pace(const struct trend *trend)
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
    return g_strdup_printf("grew in %u of %u ticks, %s/%s for %s, to %s%s", trend->rises,
                           trend->ticks, units_size((uint64_t)amount).text, periods[period].name,
                           units_duration(span_ns).text, units_size(trend->reached).text,
                           trend->freed ? ", then freed" : "");
}

static void print_holders(struct layout *layout, const struct grower *grower)
{
    struct site_id site = grower->entry.heaviest;
    if (layout->profile->holders->len == 1)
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
    if (process->ending == ENDING_KILLED || lives_was_cut_short(process))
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
    g_autofree char *pace = growth_list_pace(&grower->trend);
    layout_start_change(layout, METRIC_LIVE, 0, grower->trend.gain);
    section_print_heading(layout, grower->is_rest ? BY_LINE : by, &grower->entry);
    screen_phrase(&layout->screen, 2, grower->trend.freed ? STYLE_FAINT : STYLE_WARNING, pace);
    screen_end_line(&layout->screen);
    if (grower->strands)
        chains_print(layout, METRIC_LIVE, grower->strands, chains);
    if (grower->is_rest)
        print_remark(layout,
                     "too many small stacks to follow each; some may belong to other entries");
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
        const struct trend *trend = &grower_at(&growth, i)->trend;
        if (trend->gain < least || !trend_is_lasting(trend))
            continue;
        if (shown++ == 0) {
            layout_title(layout, "Growing");
            screen_end_line(&layout->screen);
            least = MAX(least, trend->gain / MINOR_DIVISOR);
        }
        print_grower(layout, BY_LINE, grower_at(&growth, i), 1);
    }
    if (shown > 0)
        print_more(layout, growth.growers->len - shown, "report --growth");
}

static void print_unjudged(struct layout *layout, const struct growth *growth)
{
    if (layout->profile->ticks->len <= ENOUGH_TICKS)
        return;
    if (growth->brief_processes) {
        screen_indent(&layout->screen, LAYOUT_MARGIN);
        screen_prose(&layout->screen, STYLE_WARNING,
                     "Not known for %s that died or failed: too few ticks saw %s.",
                     units_count_of(growth->brief_processes, "process").text,
                     growth->brief_processes > 1 ? "them" : "it");
        screen_end_line(&layout->screen);
    } else if (!growth->growers->len && !layout->options->selection.processes &&
               layout->totals[SPACE_HEAP].process_count > 1) {
        screen_indent(&layout->screen, LAYOUT_MARGIN);
        screen_prose(
            &layout->screen, STYLE_FAINT,
            "Children that soon exited by themselves are judged only with --pid or --process.");
        screen_end_line(&layout->screen);
    }
}

static void print_none(struct layout *layout, const struct growth *growth)
{
    screen_indent(&layout->screen, LAYOUT_MARGIN);
    if (growth->in_growing_crowd)
        screen_prose(
            &layout->screen, STYLE_PLAIN,
            "Not known: these stacks are too small to follow, and all such together grew.");
    else if (layout->profile->ticks->len > ENOUGH_TICKS)
        screen_prose(&layout->screen, STYLE_PLAIN, "Nothing keeps growing.");
    else
        screen_prose(&layout->screen, STYLE_PLAIN, "Not known: the timeline has only %s.",
                     units_count_of(layout->profile->ticks->len - 1, "tick").text);
    screen_end_line(&layout->screen);
}

void growth_list_print(struct layout *layout, enum grouping by, size_t most)
{
    CLEANUP(growth_deinit) struct growth growth = {0};
    growth_init(&growth, &layout->paths, &layout->options->selection, by);
    layout_title(layout, "Growing");
    screen_end_line(&layout->screen);
    size_t shown = MIN(growth.growers->len, most);
    for (size_t i = 0; i < shown; i++)
        print_grower(layout, by, grower_at(&growth, i), LIST_CHAINS);
    print_more(layout, growth.growers->len - shown, "--top all");
    if (shown == 0)
        print_none(layout, &growth);
    print_unjudged(layout, &growth);
}

json_t *growth_list_json(const struct report_options *options, struct paths *paths, size_t most)
{
    CLEANUP(growth_deinit) struct growth growth = {0};
    growth_init(&growth, paths, &options->selection, BY_STACK);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(growth.growers->len, most); i++) {
        const struct grower *grower = grower_at(&growth, i);
        const struct trend *trend = &grower->trend;
        json_t *value = json_place(options->selection.profile, grower->entry.place);
        struct path_id path = paths_find(paths, &grower->entry.heading);
        json_object_update_new(
            value, json_pack("{so so sf so so so so so sb so}", "via",
                             json_text(grower->entry.heading.via), "gain", json_count(trend->gain),
                             "bytes_per_second", trend_rate(trend), "since_ns",
                             json_count(trend->since_ns), "until_ns", json_count(trend->until_ns),
                             "ticks", json_count(trend->ticks), "rises", json_count(trend->rises),
                             "reached", json_count(trend->reached), "freed", trend->freed, "stack",
                             json_stack(paths, path, options->depth)));
        const struct site *site = profile_site(options->selection.profile, grower->entry.heaviest);
        json_object_update_new(
            value, json_pack("{so so sb}", "process", json_count(site->process.index), "processes",
                             json_count(grower->processes), "summed", grower->summed));
        json_array_append_new(list, value);
    }
    return list;
}

#include "report/diff/comparison.h"

#include "analysis/waste_moments.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "profile/leaks.h"
#include "report/scope.h"
#include "report/text/headline.h"

#include <math.h>
#include <string.h>

enum { GAP = 2, LIST_ENTRIES = 20, OVERVIEW_ENTRIES = 5, LABEL_END = 16, MINOR_DIVISOR = 100 };
enum { NOTABLE_WASTE = 1 << 20 };

static const char *const labels[METRIC_COUNT] = {"peak",        "live at end", "allocated",
                                                 "allocations", "temporary",   "leaked",
                                                 "pinned",      "untouched",   "short-lived"};

struct difference_query comparison_query(const struct comparison *comparison, enum metric metric,
                                         enum grouping by)
{
    const struct report_options *options = &comparison->options;
    return (struct difference_query){.selections = {comparison->old, options->selection},
                                     .metric = metric,
                                     .by = by,
                                     .detail = report_detail(options),
                                     .wrappers = options->wrappers};
}

static struct figure percent_text(double percent, double limit)
{
    static const char *const formats[] = {"%.0f", "%.1f", "%.2f", "%.3f", "%.4f", "%.6f", "%.9f"};
    struct figure figure;
    for (size_t i = percent < 10; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(figure.text, sizeof figure.text, formats[i], percent);
        if ((g_ascii_strtod(figure.text, NULL) > limit) == (percent > limit))
            break;
    }
    return figure;
}

char *comparison_phrase(enum metric metric, uint64_t before, uint64_t after, double limit_percent)
{
    struct figure from = layout_value(metric, before), to = layout_value(metric, after);
    if (before == after)
        return g_strdup_printf("%s (unchanged", to.text);
    uint64_t distance = MAX(before, after) - MIN(before, after);
    double percent = before ? 100 * (double)distance / (double)before : 0;
    char sign = after > before ? '+' : '-';
    if (percent < 0.1)
        return g_strdup_printf("%s → %s (%c%s", from.text, to.text, sign,
                               layout_value(metric, distance).text);
    return g_strdup_printf("%s → %s (%c%s%%", from.text, to.text, sign,
                           percent_text(percent, after > before ? limit_percent : INFINITY).text);
}

/* A place's module is one of its own profile's. */
static struct layout layout_of_side(const struct layout *layout,
                                    const struct difference *difference, enum side side)
{
    struct layout view = *layout;
    view.profile = difference->paths[side].profile;
    return view;
}

static char *source_of(const struct layout *layout, const struct difference *difference,
                       const struct change *change, enum side side)
{
    struct layout view = layout_of_side(layout, difference, side);
    const struct place *place = paths_get(&difference->paths[side], change->paths[side])->place;
    return place ? layout_source(&view, place) : g_strdup("");
}

static void print_sources(struct layout *layout, const struct difference *difference,
                          const struct change *change)
{
    g_autofree char *now = source_of(layout, difference, change, SIDE_NEW);
    g_autofree char *before = source_of(layout, difference, change, SIDE_OLD);
    g_autofree char *moved = g_strdup_printf("(was %s)", before);
    if (*now || *before)
        screen_field(&layout->screen, GAP, STYLE_PLAIN, *now ? now : before);
    if (*now && *before && strcmp(now, before) != 0)
        screen_field(&layout->screen, 1, STYLE_FAINT, moved);
}

static void print_callers(struct layout *layout, const struct difference *difference,
                          const struct change *change)
{
    enum side side = change->paths[SIDE_NEW].index ? SIDE_NEW : SIDE_OLD;
    struct layout view = layout_of_side(layout, difference, side);
    const struct path *path = paths_get(&difference->paths[side], change->paths[side]);
    if (!path->caller.index)
        return;
    struct screen *screen = &layout->screen;
    size_t depth = layout->options->depth  ? layout->options->depth
                   : layout->options->full ? SIZE_MAX
                                           : 0;
    screen_indent(screen, layout_row_indent(layout, difference->query.metric));
    for (size_t count = 0; path->caller.index; count++) {
        const struct path *caller = paths_get(&difference->paths[side], path->caller);
        g_autofree char *link = layout_caller(&view, caller->place, path->place);
        if (depth ? count == depth : count && !screen_fits(screen, text_width(link) + 5)) {
            screen_field(screen, 1, STYLE_PLAIN, "← …");
            break;
        }
        screen_field(screen, 1, STYLE_PLAIN, link);
        path = caller;
    }
    screen_end_line(screen);
}

static bool is_by_code(const struct difference *difference)
{
    return difference->query.by == BY_STACK || difference->query.by == BY_FUNCTION;
}

static void print_change(struct layout *layout, const struct difference *difference,
                         const struct change *change)
{
    enum metric metric = difference->query.metric;
    uint64_t before = change->values[SIDE_OLD], after = change->values[SIDE_NEW];
    bool by_code = is_by_code(difference);
    layout_start_change(layout, metric, before, after);
    g_autofree char *type =
        difference->query.by == BY_TYPE ? layout_type(layout, change->name, NULL) : NULL;
    screen_field(&layout->screen, 0, STYLE_NAME, type ?: change->name);
    if (by_code)
        print_sources(layout, difference, change);
    g_autofree char *both = g_strconcat(layout_value(metric, before).text, " → ",
                                        layout_value(metric, after).text, NULL);
    screen_field(&layout->screen, GAP, STYLE_FAINT, !before ? "new" : !after ? "gone" : both);
    screen_end_line(&layout->screen);
    if (by_code)
        print_callers(layout, difference, change);
}

void comparison_print_changes(struct layout *layout, const struct difference *difference,
                              size_t most, bool only_rises)
{
    bool lists_trifles = layout->options->top || layout->options->metric_chosen;
    uint64_t rest[SIDE_COUNT] = {0}, least = 0;
    size_t shown = 0;
    for (size_t i = 0; i < difference->changes->len; i++) {
        const struct change *change = difference_change(difference, i);
        bool only_one_left = shown + 1 == difference->changes->len;
        if (shown < most && (values_distance(change->values) >= least || only_one_left) &&
            (!only_rises || values_rose(change->values))) {
            print_change(layout, difference, change);
            if (shown++ == 0 && !lists_trifles)
                least = values_distance(change->values) / MINOR_DIVISOR;
            continue;
        }
        rest[SIDE_OLD] += change->values[SIDE_OLD];
        rest[SIDE_NEW] += change->values[SIDE_NEW];
    }
    if (shown == difference->changes->len)
        return;
    g_autofree char *noun = g_strconcat("other ", grouping_names[difference->query.by], NULL);
    layout_start_change(layout, difference->query.metric, rest[SIDE_OLD], rest[SIDE_NEW]);
    size_t others = difference->changes->len - shown;
    screen_prose(&layout->screen, STYLE_FAINT, "in %s",
                 (is_by_code(difference) ? layout_other_code(layout, others, noun)
                                         : units_count_of(others, noun))
                     .text);
    screen_end_line(&layout->screen);
}

static void print_side(struct layout *layout, const char *label, const char *name,
                       const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct screen *screen = &layout->screen;
    screen_put(screen, STYLE_PLAIN, label);
    screen_indent(screen, strlen(label) + 1);
    screen_prose(screen, STYLE_STRONG, "%s:", name);
    screen_prose(screen, STYLE_PLAIN, "%s", process_ending_text(profile_program(profile)).text);
    if (profile->duration_ns)
        screen_prose(screen, STYLE_PLAIN, "%s %s", headline_after(profile),
                     units_duration(profile->duration_ns).text);
    /* The filters have a line of their own. */
    g_autofree char *scope = scope_of_selection(&(struct selection){
        profile, selection->space, selection->processes, NULL, selection->window});
    if (*scope)
        screen_prose(screen, STYLE_WARNING, "(%s)", scope);
    if (!profile_is_complete(profile))
        screen_prose(screen, STYLE_WARNING, "(partial, so its figures may be too low)");
    g_autofree bool *is_cut = profile_find_cut_stacks(profile);
    if (is_cut)
        screen_prose(screen, STYLE_WARNING, "(some stacks are cut, so their figures may move)");
    if (profile->sample_interval)
        screen_prose(screen, STYLE_WARNING, "(sampled, so small changes may be chance)");
    struct leak_totals leaks =
        leaks_total(&(struct selection){profile, .window = selection->window});
    if (leaks.live_scan_ns)
        screen_prose(screen, STYLE_WARNING, "(leaks as scanned at %s)",
                     units_duration(leaks.live_scan_ns).text);
    if (leaks.coverage == COVERAGE_PARTIAL && !profile_is_inspection(profile))
        screen_prose(screen, STYLE_WARNING, "(its leak scan is partial)");
    screen_end_line(screen);
}

static bool is_any_scan_partial(const struct comparison *comparison)
{
    return leaks_total(&comparison->old).coverage != COVERAGE_FULL ||
           leaks_total(&comparison->options.selection).coverage != COVERAGE_FULL;
}

/* Any heap pins a little, and how much differs from run to run. */
static bool is_worth_a_line(const struct comparison *comparison, enum metric metric,
                            const struct account *before, const struct account *after)
{
    if (!comparison_has_metric(comparison, metric))
        return false;
    return !metric_needs_pages(metric) || metric == comparison->options.metric ||
           MAX(metric_value(metric, before), metric_value(metric, after)) >= NOTABLE_WASTE;
}

static void print_moments(struct layout *layout, const struct comparison *comparison,
                          enum metric metric)
{
    const char *before = waste_moment_phrase(&comparison->old, metric);
    const char *after = waste_moment_phrase(layout->selection, metric);
    if (g_str_equal(before, after))
        screen_prose(&layout->screen, STYLE_FAINT, "%s", after);
    else
        screen_prose(&layout->screen, STYLE_FAINT, "old %s, new %s", before, after);
}

static void print_totals(struct layout *layout, const struct comparison *comparison,
                         const struct account *before, const struct account *after)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        if (!is_worth_a_line(comparison, metric, before, after))
            continue;
        g_autofree char *phrase = comparison_phrase(metric, metric_value(metric, before),
                                                    metric_value(metric, after), INFINITY);
        screen_pad(&layout->screen, LAYOUT_MARGIN);
        screen_put(&layout->screen, STYLE_PLAIN,
                   metric == METRIC_LIVE && profile_is_inspection(layout->profile)
                       ? "live"
                       : labels[metric]);
        screen_indent(&layout->screen, LABEL_END);
        screen_prose(&layout->screen, STYLE_STRONG, "%s)", phrase);
        if (metric == METRIC_LEAKED && is_any_scan_partial(comparison))
            screen_prose(&layout->screen, STYLE_WARNING, "as far as scanned");
        if (metric_needs(metric) == NEEDS_HISTOGRAMS)
            screen_prose(&layout->screen, STYLE_FAINT, "estimated");
        if (metric_needs_pages(metric))
            print_moments(layout, comparison, metric);
        screen_end_line(&layout->screen);
    }
}

/* Returns whether anything changed. */
static bool print_list(struct layout *layout, const struct comparison *comparison,
                       enum metric metric)
{
    static const char *const titles[METRIC_COUNT] = {
        "At the peak",
        "Live at end",
        "Bytes allocated",
        "Allocations",
        "Temporary allocations",
        "Leaked",
        "Freed memory that live blocks keep resident",
        "Allocated but never touched",
        "Short-lived blocks (estimates, so small changes may be chance)"};
    const struct report_options *options = layout->options;
    struct difference_query query =
        comparison_query(comparison, metric, options->by_chosen ? options->by : BY_FUNCTION);
    CLEANUP(difference_deinit) struct difference difference = {0};
    difference_init(&difference, &query);
    if (difference.changes->len == 0)
        return false;
    bool is_partial = metric == METRIC_LEAKED && is_any_scan_partial(comparison);
    bool of_largest = metric == METRIC_PEAK && layout->totals[SPACE_HEAP].image_count > 1;
    layout_title(layout, is_partial && profile_is_inspection(layout->profile)
                             ? "Leaked (stale words hide some, so a leak may only seem new or gone)"
                         : is_partial
                             ? "Leaked (a scan is partial, so a leak may only seem new or gone)"
                         : of_largest ? "At the peak of the largest process"
                         : metric == METRIC_LIVE && profile_is_inspection(layout->profile) ? "Live"
                         : metric == METRIC_LIVE && query.by == BY_TYPE ? "Live when scanned"
                                                                        : titles[metric]);
    size_t most = options->metric_chosen ? LIST_ENTRIES : OVERVIEW_ENTRIES;
    comparison_print_changes(layout, &difference, options->top ?: most, false);
    return true;
}

static bool is_like_peak(const struct account *all)
{
    return all->live >= all->peak - all->peak / 50 && all->live <= all->peak;
}

void comparison_text(const struct comparison *comparison, FILE *out)
{
    const struct report_options *options = &comparison->options;
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, options, out);
    struct totals old[SPACE_COUNT];
    totals_init(old, &comparison->old);
    struct account before = old[options->selection.space].all;
    struct account after = layout.totals[options->selection.space].all;
    totals_deinit(old);

    print_side(&layout, "old", comparison->names[SIDE_OLD], &comparison->old);
    print_side(&layout, "new", comparison->names[SIDE_NEW], &options->selection);
    layout_print_findings(&layout, FINDING_SCOPE);
    print_totals(&layout, comparison, &before, &after);
    bool changed = print_list(&layout, comparison, options->metric);
    if (!options->metric_chosen) {
        if (comparison_has_metric(comparison, METRIC_LEAKED))
            changed |= print_list(&layout, comparison, METRIC_LEAKED);
        bool has_calls = comparison_has_metric(comparison, METRIC_ALLOCATIONS);
        if (has_calls && (!is_like_peak(&before) || !is_like_peak(&after)))
            changed |= print_list(&layout, comparison, METRIC_LIVE);
        if (has_calls)
            changed |= print_list(&layout, comparison, METRIC_ALLOCATIONS);
    }
    if (!changed) {
        bool is_empty = options->filters && !before.allocations && !after.allocations &&
                        !before.live && !after.live;
        layout_title(&layout, is_empty ? "No allocations match." : "No change to list.");
    }
}

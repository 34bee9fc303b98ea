#include "report/text/budgets.h"

#include "analysis/waste_moments.h"
#include "base/cleanup.h"
#include "profile/resident.h"
#include "report/json/values.h"
#include "report/scope.h"
#include "report/text/headline.h"
#include "report/text/section.h"

enum { JSON_VERSION = 1, CULPRITS = 3, LABEL_END = 6 };

static const char *name_of(const struct verdict *verdict)
{
    return verdict->resident ? "resident" : metric_names[verdict->metric];
}

/* What a passing limit on the peak leaves out, for g_free(), or NULL. */
static char *describe_mappings(const struct findings *findings, const GArray *verdicts)
{
    bool peak_passes = false;
    for (uint32_t i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
        if (verdict->resident)
            return NULL;
        peak_passes |= verdict->metric == METRIC_PEAK && !verdict->over;
    }
    const struct finding *mappings = findings_get(findings, FINDING_MAPPINGS);
    if (!peak_passes || !mappings || !mappings->warning)
        return NULL;
    return g_strdup_printf("The peak is the heap's alone, and the program's own mappings reached "
                           "%s. --max-resident counts what it uses of them.",
                           units_size(mappings->value).text);
}

static char *describe(const struct verdict *verdict)
{
    enum metric metric = verdict->metric;
    if (verdict->relative) {
        g_autofree char *change =
            comparison_phrase(metric, verdict->baseline, verdict->value, verdict->growth_percent);
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        return g_strdup_printf(
            "%s, limit %s%%)", change,
            g_ascii_formatd(digits, sizeof digits, "%g", verdict->growth_percent));
    }
    struct figure value = layout_value(metric, verdict->value);
    struct figure limit = layout_value(metric, verdict->limit);
    if (!verdict->over || !verdict->limit)
        return g_strdup_printf("%s (limit %s)", value.text, limit.text);
    return g_strdup_printf("%s (%s over the limit of %s)", value.text,
                           layout_value(metric, verdict->value - verdict->limit).text, limit.text);
}

static void print_culprits(struct layout *layout, const struct comparison *comparison,
                           const struct verdict *verdict)
{
    size_t most = layout->options->top ?: CULPRITS;
    if (!verdict->relative) {
        section_print(layout, &(struct section){SPACE_HEAP, verdict->metric, BY_LINE,
                                                layout->options->top ? most : 1, most, .chains = 1,
                                                .untitled = true});
        return;
    }
    struct difference_query query = comparison_query(comparison, verdict->metric, BY_FUNCTION);
    CLEANUP(difference_deinit) struct difference difference = {0};
    difference_init(&difference, &query);
    comparison_print_changes(layout, &difference, most, true);
}

static void print_resident_parts(struct layout *layout, const struct verdict *verdict)
{
    const struct resident *peak = resident_of_largest(layout->selection).peak;
    if (!peak || resident_total(peak) < verdict->value / 2) {
        screen_line(&layout->screen, LABEL_END, STYLE_PLAIN,
                    "That was between two measurements, or in a process that was not recorded.");
        return;
    }
    enum resident_part largest = RESIDENT_HEAP;
    for (int part = 0; part < RESIDENT_PARTS; part++)
        if (part != RESIDENT_RECORDER && peak->parts[part] > peak->parts[largest])
            largest = part;
    g_autofree char *process = process_label(layout->profile, peak->process);
    screen_line(&layout->screen, LABEL_END, STYLE_PLAIN,
                "Largest part in %s: %s, %s; see report --rss", process,
                resident_part_titles[largest], units_size(peak->parts[largest]).text);
}

static void print_verdict(struct layout *layout, const struct verdict *verdict)
{
    struct screen *screen = &layout->screen;
    const struct totals *totals = &layout->totals[SPACE_HEAP];
    g_autofree char *figures = describe(verdict);
    screen_put(screen, verdict->over ? STYLE_WARNING : STYLE_PLAIN, verdict->over ? "FAIL" : "ok");
    screen_indent(screen, LABEL_END);
    screen_prose(screen, verdict->over ? STYLE_STRONG : STYLE_PLAIN, "%s %s", name_of(verdict),
                 figures);
    bool is_heap_peak = verdict->metric == METRIC_PEAK && !verdict->resident;
    if (is_heap_peak && totals->image_count > 1) {
        g_autofree char *process = process_label(layout->profile, totals->largest);
        screen_prose(screen, STYLE_PLAIN, "in %s", process);
    }
    uint64_t margin = profile_process(layout->profile, totals->largest)->peak_margin;
    if (is_heap_peak && !verdict->over && margin > verdict->limit - verdict->value)
        screen_prose(screen, STYLE_FAINT, "but with threads it may be up to %s higher",
                     units_size(margin).text);
    if (metric_needs_pages(verdict->metric))
        screen_prose(screen, STYLE_FAINT, "%s",
                     waste_moment_phrase(layout->selection, verdict->metric));
    if (metric_needs(verdict->metric) == NEEDS_HISTOGRAMS)
        screen_prose(screen, STYLE_FAINT, "as estimated from a sample");
    struct leak_totals leaks = layout->findings.leaks;
    struct amount hidden = leaks.suppressed;
    if (verdict->metric == METRIC_LEAKED && hidden.blocks)
        screen_prose(screen, STYLE_FAINT, "with %s more suppressed", units_size(hidden.bytes).text);
    if (verdict->metric == METRIC_LEAKED && leaks.possibly_held.blocks)
        screen_prose(screen, STYLE_FAINT, "%s %s possibly held", hidden.blocks ? "and" : "with",
                     units_size(leaks.possibly_held.bytes).text);
    screen_end_line(screen);
}

/* A program that stopped early, or was only partly watched, keeps any budget more easily. */
static void print_caveats(struct layout *layout, const struct profile *baseline)
{
    const struct process *program = profile_program(layout->profile);
    struct screen *screen = &layout->screen;
    const char *pause = "Note: what was allocated while paused is not counted";
    if (program->ending == ENDING_KILLED ||
        (program->ending == ENDING_EXITED && program->ending_code))
        screen_line(screen, 0, STYLE_WARNING, "Note: the program %s.",
                    process_ending_text(program).text);
    if (profile_was_paused(layout->profile))
        screen_line(screen, 0, STYLE_WARNING, "%s.", pause);
    if (baseline && profile_was_paused(baseline))
        screen_line(screen, 0, STYLE_WARNING, "%s in the baseline.", pause);
}

void verdicts_text(const struct comparison *comparison, const GArray *verdicts, FILE *out)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, &comparison->options, out);
    bool judges_leaks = false;
    for (uint32_t i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
        print_verdict(&layout, verdict);
        if (verdict->over && verdict->resident)
            print_resident_parts(&layout, verdict);
        else if (verdict->over)
            print_culprits(&layout, comparison, verdict);
        judges_leaks |= verdict->metric == METRIC_LEAKED;
    }
    if (judges_leaks)
        layout_print_findings(&layout, FINDING_REPLACED);
    g_autofree char *mappings = describe_mappings(&layout.findings, verdicts);
    if (mappings)
        screen_line(&layout.screen, 0, STYLE_WARNING, "Note: %s", mappings);
    print_caveats(&layout, comparison->old.profile);
}

void verdicts_json(const struct comparison *comparison, const GArray *verdicts, FILE *out)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, &comparison->options, out);
    json_t *budgets = json_array();
    for (uint32_t i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
        json_array_append_new(
            budgets,
            json_pack("{ss sb so so so}", "metric", name_of(verdict), "passed", !verdict->over,
                      "value", json_count(verdict->value), "limit", json_count(verdict->limit),
                      "baseline", verdict->relative ? json_count(verdict->baseline) : json_null()));
    }
    g_autofree char *scope = scope_of_selection(&comparison->options.selection);
    g_autofree char *mappings = describe_mappings(&layout.findings, verdicts);
    json_t *result =
        json_pack("{si so so sb so so}", "version", JSON_VERSION, "scope", json_text(scope), "file",
                  json_text(comparison->names[SIDE_NEW]), "passed", verdicts_pass(verdicts),
                  "budgets", budgets, "note", json_text(mappings));
    json_dumpf(result, out, JSON_ENSURE_ASCII | JSON_INDENT(2));
    json_decref(result);
    fputc('\n', out);
}

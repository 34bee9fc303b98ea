#include "report/text/layout.h"

#include "analysis/stacks/names.h"
#include "base/text.h"
#include "profile/types.h"

#include <string.h>

enum { SHARE_WIDTH = sizeof " 100%" - 1, GAP = 2, NARROW_SCREEN = 60 };

void layout_init(struct layout *layout, const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    *layout = (struct layout){.options = options,
                              .profile = profile,
                              .selection = &options->selection,
                              .totals = layout->findings.totals,
                              .findings = {&options->selection, &layout->paths, options->filters,
                                           .metric = options->metric}};
    paths_init(&layout->paths, profile, report_detail(options), options->wrappers);
    findings_init(&layout->findings);
    screen_init(&layout->screen, out, options->color);
    layout->screen.cuts &= !options->full;
}

void layout_deinit(struct layout *layout)
{
    findings_deinit(&layout->findings);
    paths_deinit(&layout->paths);
    screen_deinit(&layout->screen);
    g_clear_pointer(&layout->cycles, g_array_unref);
}

void layout_print_line(struct layout *layout, enum style style, const char *text)
{
    screen_line(&layout->screen, LAYOUT_MARGIN, style, "%s", text);
}

void layout_print_findings(struct layout *layout, enum finding_kind kind)
{
    for (guint i = 0; i < layout->findings.list->len; i++) {
        const struct finding *finding = layout->findings.list->pdata[i];
        if (finding->kind == kind)
            layout_print_line(layout, finding->warning ? STYLE_WARNING : STYLE_PLAIN,
                              finding->phrases[0]);
    }
}

bool layout_print_hints(struct layout *layout)
{
    bool printed = false;
    for (guint i = 0; i < layout->findings.list->len; i++) {
        const struct finding *finding = layout->findings.list->pdata[i];
        if (finding->kind != FINDING_SYMBOLS)
            continue;
        if (!printed)
            screen_end_line(&layout->screen);
        printed = true;
        screen_indent(&layout->screen, LAYOUT_MARGIN);
        screen_prose(&layout->screen, STYLE_WARNING, "%s", finding->phrases[0]);
        screen_prose(&layout->screen, STYLE_PLAIN, "%s", finding->remedy);
        screen_end_line(&layout->screen);
    }
    return printed;
}

void layout_title(struct layout *layout, const char *title)
{
    screen_end_line(&layout->screen);
    layout_print_line(layout, STYLE_STRONG, title);
}

struct figure layout_value(enum metric metric, uint64_t value)
{
    return metric_is_bytes(metric) ? units_size(value) : units_count(value);
}

static size_t value_end(const struct layout *layout, enum metric metric)
{
    size_t width = strlen("1.00 GiB");
    if (!metric_is_bytes(metric)) {
        uint64_t most = layout->totals[layout->selection->space].all.allocations;
        width = MAX(width, strlen(units_count(most).text));
    }
    return LAYOUT_MARGIN + width;
}

bool layout_is_narrow(const struct layout *layout)
{
    return layout->screen.width < NARROW_SCREEN;
}

size_t layout_row_indent(const struct layout *layout, enum metric metric)
{
    if (layout_is_narrow(layout))
        return LAYOUT_MARGIN + GAP;
    return value_end(layout, metric) + SHARE_WIDTH + GAP;
}

struct figure layout_other_code(const struct layout *layout, size_t count, const char *noun)
{
    if (!profile_is_inspection(layout->profile))
        return units_count_of(count, noun);
    struct figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s other %s", units_count(count).text,
               count == 1 ? "type or size" : "types and sizes");
    return figure;
}

void layout_print_rest(struct layout *layout, size_t count, const char *noun)
{
    screen_line(&layout->screen, layout_row_indent(layout, METRIC_PEAK), STYLE_FAINT, "and %s",
                units_count_of(count, noun).text);
}

void layout_start_row(struct layout *layout, enum metric metric, uint64_t value, uint64_t total)
{
    struct screen *screen = &layout->screen;
    size_t end = value_end(layout, metric);
    screen_put_right(screen, STYLE_STRONG, layout_value(metric, value).text, end);
    if (total > 0)
        screen_put_right(screen, STYLE_PLAIN, units_share(value, total).text, end + SHARE_WIDTH);
    screen_pad(screen, end + SHARE_WIDTH + GAP);
    screen->indent = layout_row_indent(layout, metric);
}

void layout_start_change(struct layout *layout, enum metric metric, uint64_t before, uint64_t after)
{
    struct screen *screen = &layout->screen;
    g_autofree char *text =
        g_strconcat(after < before ? "-" : "+",
                    layout_value(metric, MAX(before, after) - MIN(before, after)).text, NULL);
    screen_put_right(screen, STYLE_STRONG, text, value_end(layout, metric) + 1);
    screen_pad(screen, MAX(screen->column + 1, value_end(layout, metric) + SHARE_WIDTH + GAP));
    screen->indent = layout_row_indent(layout, metric);
}

char *layout_source(const struct layout *layout, const struct place *place)
{
    const struct module *module = profile_module(layout->profile, place->module);
    bool shows_module = module->path && !module->generated && !place->nameless;
    const char *path = place->file ?: shows_module ? module->path : "";
    if (!layout->options->full)
        path = text_basename(path);
    return place->file && place->line ? g_strdup_printf("%s:%u", path, place->line)
                                      : g_strdup(path);
}

char *layout_caller(const struct layout *layout, const struct place *place,
                    const struct place *callee)
{
    bool same_module = !place->file && place->module.index == callee->module.index;
    g_autofree char *source = same_module ? g_strdup("") : layout_source(layout, place);
    return g_strconcat("← ", place->name, *source ? " " : "", source, NULL);
}

char *layout_type(const struct layout *layout, const char *type, const char *member)
{
    GString *text = g_string_new(type ?: NO_TYPE_LABEL);
    if (type && !layout->options->full)
        name_shorten_type(text, type);
    name_append_member(text, member);
    return g_string_free(text, FALSE);
}

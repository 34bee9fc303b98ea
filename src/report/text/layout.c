#include "report/text/layout.h"

#include "analysis/stacks/patterns.h"
#include "base/text.h"
#include "profile/estimate.h"

#include <string.h>

enum { SHARE_WIDTH = sizeof " 100%" - 1, GAP = 2, NARROW_SCREEN = 60 };

void page_init(struct page *page, const struct report_options *options, FILE *out)
{
    const struct profile *profile = options->selection.profile;
    *page = (struct page){.options = options,
                          .profile = profile,
                          .wants_symbols = g_new0(bool, profile->modules->len)};
    totals_init(page->totals, &options->selection);
    paths_init(&page->paths, profile, options->full ? DETAIL_FULL : DETAIL_BRIEF,
               options->wrappers);
    screen_init(&page->screen, out, options->color);
    page->screen.cuts &= !options->full;
}

void page_deinit(struct page *page)
{
    totals_deinit(page->totals);
    paths_deinit(&page->paths);
    screen_deinit(&page->screen);
    g_clear_pointer(&page->wants_symbols, g_free);
}

void page_print_line(struct page *page, enum style style, const char *text)
{
    screen_indent(&page->screen, PAGE_MARGIN);
    screen_prose(&page->screen, style, "%s", text);
    screen_end_line(&page->screen);
}

void page_title(struct page *page, const char *title)
{
    screen_end_line(&page->screen);
    screen_indent(&page->screen, PAGE_MARGIN);
    screen_prose(&page->screen, STYLE_STRONG, "%s", title);
}

struct figure page_value(enum metric metric, uint64_t value)
{
    return metric_is_bytes(metric) ? units_size(value) : units_count(value);
}

struct figure page_error(const struct page *page, enum space space, uint64_t bytes)
{
    struct figure figure = {""};
    uint64_t error =
        space == SPACE_HEAP ? estimate_error(page->profile->sample_interval, bytes) : 0;
    if (error)
        g_snprintf(figure.text, sizeof figure.text, "± %s", units_size(error).text);
    return figure;
}

static size_t value_end(const struct page *page, enum metric metric)
{
    size_t width = strlen("1.00 GiB");
    if (!metric_is_bytes(metric)) {
        uint64_t most = page->totals[page->options->selection.space].all.allocations;
        width = MAX(width, strlen(units_count(most).text));
    }
    return PAGE_MARGIN + width;
}

size_t page_row_indent(const struct page *page, enum metric metric)
{
    if (page->screen.width < NARROW_SCREEN)
        return PAGE_MARGIN + GAP;
    return value_end(page, metric) + SHARE_WIDTH + GAP;
}

void page_start_row(struct page *page, enum metric metric, uint64_t value, uint64_t total)
{
    struct screen *screen = &page->screen;
    size_t end = value_end(page, metric);
    screen_put_right(screen, STYLE_STRONG, page_value(metric, value).text, end);
    if (total > 0)
        screen_put_right(screen, STYLE_PLAIN, units_share(value, total).text, end + SHARE_WIDTH);
    screen_pad(screen, end + SHARE_WIDTH + GAP);
    screen->indent = page_row_indent(page, metric);
}

void page_start_change(struct page *page, enum metric metric, uint64_t before, uint64_t after)
{
    struct screen *screen = &page->screen;
    g_autofree char *text =
        g_strconcat(after < before ? "-" : "+",
                    page_value(metric, MAX(before, after) - MIN(before, after)).text, NULL);
    screen_put_right(screen, STYLE_STRONG, text, value_end(page, metric) + 1);
    screen_pad(screen, MAX(screen->column + 1, value_end(page, metric) + SHARE_WIDTH + GAP));
    screen->indent = page_row_indent(page, metric);
}

char *page_source(const struct page *page, const struct place *place)
{
    const char *module = profile_module(page->profile, place->module)->path;
    const char *path = place->file ? place->file : module && !place->nameless ? module : "";
    if (!page->options->full)
        path = text_basename(path);
    return place->file && place->line ? g_strdup_printf("%s:%u", path, place->line)
                                      : g_strdup(path);
}

char *page_caller(const struct page *page, const struct place *place, const struct place *callee)
{
    bool same_module = !place->file && place->module.index == callee->module.index;
    g_autofree char *source = same_module ? g_strdup("") : page_source(page, place);
    return g_strconcat("← ", place->name, *source ? " " : "", source, NULL);
}

char *page_process(const struct page *page, struct process_id id)
{
    const struct process *process = profile_process(page->profile, id);
    g_autofree char *name = process_name(process);
    return process->pid ? g_strdup_printf("%s (pid %u)", name, process->pid)
                        : g_steal_pointer(&name);
}

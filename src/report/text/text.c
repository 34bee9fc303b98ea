/* The text report: an overview, or one list if the user chose a metric or a grouping. */
#include "base/cleanup.h"
#include "report/text/annotation_lists.h"
#include "report/text/growth_list.h"
#include "report/text/headline.h"
#include "report/text/inspection.h"
#include "report/text/leaks.h"
#include "report/text/plot.h"
#include "report/text/process_list.h"
#include "report/text/resident_table.h"
#include "report/text/section.h"
#include "report/text/types.h"

enum { LIST_ENTRIES = 20, LIST_CHAINS = 3, TREE_ENTRIES = 10, PROCESS_ROWS = 10, GROWERS = 3 };

static enum grouping default_grouping(const struct report_options *options)
{
    return options->full && !options->tree ? BY_STACK : BY_LINE;
}

static void print_list(struct layout *layout)
{
    const struct report_options *options = layout->options;
    size_t top = options->top ?: options->tree ? TREE_ENTRIES : LIST_ENTRIES;
    enum grouping by = options->by_chosen ? options->by : default_grouping(options);
    section_print(layout, &(struct section){options->selection.space, options->metric, by, top, top,
                                            .chains = LIST_CHAINS});
}

static void print_part(struct layout *layout, struct section section)
{
    section.by = default_grouping(layout->options);
    if (layout->options->top)
        section.fewest = section.most = layout->options->top;
    if (metric_value(section.metric, &layout->totals[section.space].all) > 0)
        section_print(layout, &section);
}

/* What is live at the end needs no list if it is a trifle, or much the same as the peak. */
static bool end_is_worth_listing(const struct totals *totals)
{
    const struct account *all = &totals->all;
    return all->live >= all->peak / 100 &&
           (totals->image_count > 1 || all->live < all->peak - all->peak / 50);
}

static void print_overview(struct layout *layout)
{
    const struct report_options *options = layout->options;
    enum space space = options->selection.space;
    const struct account *all = &layout->totals[space].all;
    layout_print_findings(layout, FINDING_ALLOCATOR);
    layout_print_findings(layout, FINDING_WASTE);
    if (profile_is_inspection(layout->profile)) {
        inspection_text_print(layout, options->top ?: LIST_ENTRIES);
        return;
    }
    if (!options->selection.stacks && !options->selection.processes && space != SPACE_POOLED)
        plot_print(layout);
    growth_list_print_notable(layout, options->top ?: GROWERS);
    process_list_print(layout, options->top ?: PROCESS_ROWS);
    if (space == SPACE_HEAP)
        leak_text_print_leaks(layout, 2, 3);
    print_part(layout, (struct section){space, METRIC_PEAK, .fewest = 4, .most = 10, .chains = 2});
    if (findings_get(&layout->findings, FINDING_MAPPINGS))
        print_part(layout, (struct section){SPACE_MAPPED, METRIC_PEAK, .fewest = 1, .most = 3,
                                            .chains = 1});
    pool_list_print(layout, options->top ?: LIST_ENTRIES);
    if (space == SPACE_HEAP)
        print_part(layout, (struct section){SPACE_POOLED, METRIC_PEAK, .fewest = 2, .most = 5,
                                            .chains = 1});
    mark_list_print(layout, options->top ?: LIST_ENTRIES);
    if (end_is_worth_listing(&layout->totals[space]))
        print_part(layout,
                   (struct section){space, METRIC_LIVE, .fewest = 2, .most = 3, .chains = 1});
    if (all->allocations > all->peak_blocks)
        print_part(layout, (struct section){space, METRIC_ALLOCATIONS, .fewest = 2, .most = 3,
                                            .chains = 1});
}

static void print_explanations(struct layout *layout)
{
    const struct report_options *options = layout->options;
    if (options->growth)
        growth_list_print(layout, options->by_chosen ? options->by : default_grouping(options),
                          options->top ?: LIST_ENTRIES);
    if (options->resident)
        resident_table_print(layout);
}

void report_text(const struct report_options *options, FILE *out)
{
    CLEANUP(layout_deinit) struct layout layout = {0};
    layout_init(&layout, options, out);
    headline_print(&layout, "");
    if (options->growth || options->resident)
        print_explanations(&layout);
    else if (options->by == BY_TYPE)
        type_text_print(&layout, scanned_part_of(options->metric), true);
    else if (!options->metric_chosen && !options->by_chosen && !options->tree)
        print_overview(&layout);
    else if (!findings_get(&layout.findings, FINDING_EMPTY))
        print_list(&layout);
    if (options->growth || (!options->resident && options->by <= BY_FILE))
        layout_print_hints(&layout);
}

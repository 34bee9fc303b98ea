#include "report/text/annotation_lists.h"

#include "analysis/annotations.h"

void pool_list_print(struct layout *layout, size_t most)
{
    const struct totals *totals = &layout->totals[SPACE_POOLED];
    if (!totals->all.allocations)
        return;
    g_autoptr(GArray) pools = annotations_pools(layout->selection, totals->largest);
    layout_title(layout, "Pools, at their peak (within the heap or mappings, not added to them)");
    for (size_t i = 0; i < MIN(pools->len, most); i++) {
        const struct pool *pool = &g_array_index(pools, struct pool, i);
        layout_start_row(layout, METRIC_PEAK, pool->account.peak, totals->all.peak);
        screen_prose(&layout->screen, STYLE_STRONG, "%s:", pool->name);
        screen_prose(&layout->screen, STYLE_PLAIN, "%s, %s still live",
                     units_count_of(pool->account.allocations, "allocation").text,
                     units_size(pool->account.live).text);
        screen_end_line(&layout->screen);
    }
    if (pools->len > most)
        layout_print_rest(layout, pools->len - most, "more pool");
}

void mark_list_print(struct layout *layout, size_t most)
{
    g_autoptr(GArray) marks = annotations_marks(layout->selection);
    if (marks->len == 0)
        return;
    layout_title(layout, "The heap at each mark");
    size_t skipped = marks->len - MIN(marks->len, most);
    for (size_t i = 0; i < marks->len; i++) {
        if (skipped && i == most / 2) {
            layout_print_rest(layout, skipped, "more mark");
            i += skipped;
        }
        const struct mark *mark = &g_array_index(marks, struct mark, i);
        g_autofree char *process = layout->totals[SPACE_HEAP].image_count > 1
                                       ? process_label(layout->profile, mark->process)
                                       : NULL;
        layout_start_row(layout, METRIC_PEAK, mark->live, 0);
        screen_prose(&layout->screen, STYLE_STRONG, "%s", mark->name);
        screen_prose(&layout->screen, STYLE_PLAIN, "at %s%s%s",
                     units_duration(mark->elapsed_ns).text, process ? " in " : "",
                     process ? process : "");
        screen_end_line(&layout->screen);
    }
}

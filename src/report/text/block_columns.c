#include "report/text/block_columns.h"

#include "base/text.h"

enum { GAP = 2, ROOM_FOR_COUNT = sizeof "  10,000,000 blocks" - 1 };

/* For g_free(). A space stands for the plural's "s", so that the digits line up. */
static char *count_text(const struct layout *layout, uint64_t blocks)
{
    return g_strconcat(layout->profile->sample_interval ? "about " : "",
                       units_count_of(blocks, "block").text, blocks == 1 ? " " : "", NULL);
}

void block_columns_widen(struct block_columns *columns, const struct layout *layout,
                         const char *name, uint64_t blocks)
{
    g_autofree char *count = count_text(layout, blocks);
    size_t width = text_width(name);
    columns->count_width = MAX(columns->count_width, text_width(count));
    if (layout_row_indent(layout, METRIC_LIVE) + width + ROOM_FOR_COUNT <= layout->screen.width)
        columns->name_width = MAX(columns->name_width, width);
}

void block_columns_print(const struct block_columns *columns, struct layout *layout,
                         enum style style, const char *name, uint64_t blocks)
{
    struct screen *screen = &layout->screen;
    g_autofree char *count = count_text(layout, blocks);
    size_t indent = screen->indent;
    size_t end = MIN(indent + columns->name_width + GAP + columns->count_width, screen->width);
    screen_field(screen, 0, style, name);
    if (!columns->name_width || layout_is_narrow(layout)) {
        screen_field(screen, GAP, STYLE_FAINT, g_strchomp(count));
        return;
    }
    if (screen->column + GAP + text_width(count) > end) {
        screen_end_line(screen);
        screen_indent(screen, indent);
    }
    screen_put_right(screen, STYLE_FAINT, count, end);
}

#include "report/text/plot.h"

#include <math.h>
#include <string.h>

enum { ROWS = 5, EIGHTHS = 8, MOST_COLUMNS = 66, AXIS_COLUMN = 11, FEWEST_TICKS = 3 };

/* Each column holds the most that was seen during it, so that no spike is lost. */
static uint64_t fill_columns(const struct layout *layout, uint64_t end_ns, uint64_t *columns,
                             size_t count)
{
    bool heap = layout->selection->space == SPACE_HEAP;
    uint64_t from_ns = layout->selection->window.from_ns;
    uint64_t held = 0;
    uint64_t highest = 0;
    size_t filled = 0;
    for (uint32_t i = 1; i < selection_ticks(layout->selection)->len; i++) {
        const struct tick *tick = selection_tick(layout->selection, i);
        double position = (double)(CLAMP(tick->elapsed_ns, from_ns, end_ns) - from_ns) /
                          (double)(end_ns - from_ns);
        size_t column = MIN((size_t)(position * (double)count), count - 1);
        for (; filled < column; filled++)
            columns[filled] = columns[filled] ? columns[filled] : held;
        held = heap ? tick->heap : tick->mapped;
        columns[column] = MAX(columns[column], MAX(held, heap ? tick->heap_high : 0));
        highest = MAX(highest, columns[column]);
        filled = column + 1;
    }
    return highest;
}

static void print_row(struct screen *screen, int row, const uint64_t *columns, size_t count,
                      uint64_t highest)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    g_autoptr(GString) bars = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        int height = (int)ceil((double)columns[i] / (double)highest * ROWS * EIGHTHS);
        g_string_append(bars, blocks[CLAMP(height - row * EIGHTHS, 0, EIGHTHS)]);
    }
    bool top = row == ROWS - 1;
    screen_put_right(screen, STYLE_PLAIN, top ? units_size(highest).text : "", AXIS_COLUMN - 1);
    screen_put(screen, STYLE_FAINT, top ? " ┐" : " │");
    screen_put(screen, STYLE_PLOT, g_strchomp(bars->str));
    screen_end_line(screen);
}

static void print_time_axis(struct layout *layout, uint64_t end_ns, size_t count)
{
    struct screen *screen = &layout->screen;
    const char *what = layout->selection->space == SPACE_HEAP ? "heap" : "mappings";
    g_autofree char *caption = g_strconcat(
        what, layout->profile->processes->len > 2 ? " of all processes" : "", " over time", NULL);
    struct figure end = units_duration(end_ns);
    uint64_t from_ns = layout->selection->window.from_ns;
    screen_pad(screen, AXIS_COLUMN);
    screen_put(screen, STYLE_PLAIN, from_ns ? units_duration(from_ns).text : "0");
    if (strlen(caption) + 2 * (strlen(end.text) + 1) <= count)
        screen_put_right(screen, STYLE_FAINT, caption, AXIS_COLUMN + (count + strlen(caption)) / 2);
    screen_put_right(screen, STYLE_PLAIN, end.text, AXIS_COLUMN + 1 + count);
    screen_end_line(screen);
}

void plot_print(struct layout *layout)
{
    uint32_t tick_count = selection_ticks(layout->selection)->len - 1;
    uint64_t end_ns = selection_tick(layout->selection, tick_count)->elapsed_ns;
    if (tick_count < FEWEST_TICKS || end_ns <= layout->selection->window.from_ns)
        return;
    uint64_t columns[MOST_COLUMNS] = {0};
    size_t count = MIN(layout->screen.width - AXIS_COLUMN - 2, MOST_COLUMNS);
    uint64_t highest = fill_columns(layout, end_ns, columns, count);
    if (highest == 0)
        return;

    screen_end_line(&layout->screen);
    for (int row = ROWS - 1; row >= 0; row--)
        print_row(&layout->screen, row, columns, count, highest);
    print_time_axis(layout, end_ns, count);
}

#include "top/draw.h"

#include "analysis/stacks/patterns.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/estimate.h"

#include <curses.h>
#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 22, GRAPH_ROWS = 3, EIGHTHS = 8, ROOMY_SCREEN = 24, CRAMPED_SCREEN = 12 };
enum { SHOWN_CALLERS = 24, LIVE_WIDTH = 9, COLUMN_WIDTH = 11, NARROWEST_FOR_ALL_COLUMNS = 72 };

enum column { COLUMN_LIVE, COLUMN_GROWTH, COLUMN_RATE, COLUMN_BLOCKS, COLUMN_COUNT };

/* Text that is too long loses its end. */
G_GNUC_PRINTF(3, 4) static void put(int line, attr_t style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_safe(text);
    char *end = safe;
    bool is_cut = text_width(safe) > (size_t)COLS;
    int width = is_cut;
    for (; *end; end = g_utf8_next_char(end)) {
        int next = MAX(wcwidth((wchar_t)g_utf8_get_char(end)), 0);
        if (width + next > COLS)
            break;
        width += next;
    }
    attrset(style);
    mvprintw(line, 0, "%.*s%s%*s", (int)(end - safe), safe, is_cut ? "…" : "", COLS - width, "");
}

static struct figure signed_size(int64_t bytes)
{
    struct figure figure = {"0"};
    if (bytes)
        g_snprintf(figure.text, sizeof figure.text, "%c%s", bytes > 0 ? '+' : '-',
                   units_size(bytes > 0 ? (uint64_t)bytes : -(uint64_t)bytes).text);
    return figure;
}

static struct figure rate_text(double rate)
{
    return units_count((uint64_t)fmin(ceil(rate), 0x1p63));
}

static char *process_text(const struct profile *profile, uint32_t index)
{
    if (!index || index >= profile->processes->len)
        return g_strdup("all processes");
    struct process_id id = {index};
    g_autofree char *label = process_label(profile, id);
    bool replaced = profile_process(profile, id)->ending == ENDING_REPLACED;
    return g_strconcat(label, replaced ? " before exec" : "", NULL);
}

/* An mtrace log has no times, and neither has a recording that ended without a supervisor. */
static char *state_text(const struct feed *feed)
{
    if (!feed->folder && !feed->profile.duration_ns)
        return g_strdup("ended");
    bool was_killed = profile_program(&feed->profile)->ending == ENDING_KILLED;
    const char *state = feed->folder                         ? "recording for"
                        : feed->is_lost                      ? "gone, last seen after"
                        : profile_is_running(&feed->profile) ? "still running after"
                        : was_killed                         ? "killed after"
                                                             : "ended after";
    return g_strdup_printf("%s %s", state, units_duration(feed->profile.duration_ns).text);
}

static const char *caveat_text(const struct profile *profile)
{
    if (!profile_is_complete(profile))
        return ", PARTIAL (report says why)";
    return profile->notes->len > 1 ? ", with notes (see report)" : "";
}

static void draw_title(const struct view *view)
{
    const struct profile *profile = &view->feed->profile;
    const struct process *program = profile_program(profile);
    g_autofree char *subject =
        process_text(profile, profile->processes->len == 2 ? 1 : view->query.process);
    g_autofree char *state = state_text(view->feed);
    put(0, A_BOLD, "%s: %s%s%s%s%s   %s", subject, state,
        profile->sample_interval ? ", estimated from samples" : "",
        program->attached ? ", older blocks unknown" : "",
        program->paused               ? ", PAUSED"
        : profile_was_paused(profile) ? ", paused at times"
                                      : "",
        caveat_text(profile), profile->command ? profile->command : "");
}

static void draw_totals(const struct view *view)
{
    const struct feed *feed = view->feed;
    const struct table_row *total = &view->table.total;
    uint64_t error = estimate_error(feed->profile.sample_interval, total->live);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "live %s%s%s in %s", units_size(total->live).text, error ? " ± " : "",
                    error ? units_size(error).text : "",
                    units_count_of(total->blocks, "block").text);
    if (feed->profile.duration_ns)
        g_string_append_printf(text, "   %s allocations/s", rate_text(total->change.rate).text);
    if (feed->mark_ns)
        g_string_append_printf(
            text, "   growth %s since %s%s", signed_size(total->change.growth).text,
            feed->is_marked ? "the mark at " : "", units_duration(feed->mark_ns).text);
    else if (feed->history->len > 0)
        g_string_append_printf(text, "   lasting growth %s",
                               signed_size(total->change.growth).text);
    put(1, A_NORMAL, "%s", text->str);
}

/* Each column has the most within its stretch of time. Returns the highest. */
static uint64_t fill_columns(const struct feed *feed, bool resident, uint64_t *columns, int count)
{
    const struct moment *all = (const struct moment *)feed->history->data;
    uint64_t start_ns = feed->is_marked ? feed->mark_ns : 0, highest = 0, held = 0;
    double span_ns = (double)all[feed->history->len - 1].elapsed_ns - (double)start_ns;
    uint32_t next = 0;
    for (int column = 0; column < count; column++) {
        double end_ns = (double)start_ns + span_ns * (column + 1) / count;
        uint64_t most = 0;
        for (; next < feed->history->len && (double)all[next].elapsed_ns <= end_ns; next++) {
            held = resident ? all[next].resident : all[next].heap;
            most = all[next].elapsed_ns >= start_ns ? MAX(most, held) : 0;
        }
        columns[column] = MAX(most, held);
        highest = MAX(highest, columns[column]);
    }
    return highest;
}

static void draw_graph(const struct feed *feed, bool resident, int top, int rows)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    int count = MAX(COLS - LABEL_WIDTH, 0);
    g_autofree uint64_t *columns = g_new0(uint64_t, count + 1);
    uint64_t highest = fill_columns(feed, resident, columns, count);
    const struct moment *last =
        &g_array_index(feed->history, struct moment, feed->history->len - 1);
    for (int row = 0; row < rows; row++) {
        g_autoptr(GString) bars = g_string_new(NULL);
        for (int i = 0; i < count; i++) {
            int height = (int)ceil((double)columns[i] / (double)MAX(highest, 1) * rows * EIGHTHS);
            g_string_append(bars, blocks[CLAMP(height - (rows - 1 - row) * EIGHTHS, 0, EIGHTHS)]);
        }
        const char *label = row == 0   ? (resident ? "resident" : "heap")
                            : row == 1 ? "  at most"
                                       : "";
        uint64_t bytes = row == 1 ? highest : resident ? last->resident : last->heap;
        put(top + row, A_NORMAL, "%-9s %9s │ %s", label, *label ? units_size(bytes).text : "",
            bars->str);
    }
}

/* Returns the first free line. */
static int draw_graphs(const struct feed *feed, int top)
{
    int rows = LINES >= ROOMY_SCREEN ? GRAPH_ROWS : LINES >= CRAMPED_SCREEN;
    if (feed->history->len == 0)
        return top;
    draw_graph(feed, false, top, rows);
    draw_graph(feed, true, top + rows, rows);
    return top + 2 * rows;
}

static void append_place(GString *text, const struct profile *profile, const struct place *place)
{
    const char *module = profile_module(profile, place->module)->path;
    g_string_append(text, place->name ? place->name : "[unknown]");
    if (place->file)
        g_string_append_printf(text, "  %s:%u", text_basename(place->file), place->line);
    else if (module && !place->nameless)
        g_string_append_printf(text, "  %s", text_basename(module));
}

static struct heading heading_of(struct feed *feed, const struct table_row *row)
{
    return headings_find(&feed->paths.headings, profile_site(&feed->profile, row->site));
}

static char *row_text(const struct view *view, const struct table_row *row)
{
    struct feed *feed = view->feed;
    if (view->query.kind == TABLE_PROCESSES)
        return process_text(&feed->profile, (uint32_t)row->identity);
    struct heading heading = heading_of(feed, row);
    GString *text = g_string_new(NULL);
    if (view->query.kind == TABLE_LINES) {
        append_place(text, &feed->profile, heading.place);
        g_string_append_printf(text, "%s%s", heading.via ? "  via " : "",
                               heading.via ? heading.via : "");
        return g_string_free(text, FALSE);
    }
    struct path_id id = paths_find(&feed->paths, &heading);
    for (int i = 0; id.index && i < SHOWN_CALLERS; i++, id = paths_get(&feed->paths, id)->caller) {
        const struct place *place = paths_get(&feed->paths, id)->place;
        g_string_append_printf(text, "%s%s", i ? " ← " : "",
                               place->name ? place->name : "[unknown]");
        if (i && place->line)
            g_string_append_printf(text, ":%u", place->line);
    }
    return g_string_free(text, FALSE);
}

/* A narrow screen keeps the live bytes and one more figure, so that the names have room. */
static void put_columns(const struct view *view, int line, attr_t style,
                        const struct figure cells[COLUMN_COUNT], const char *text)
{
    enum column second = view->query.order == ORDER_RATE ? COLUMN_RATE : COLUMN_GROWTH;
    g_autoptr(GString) figures = g_string_new(NULL);
    for (enum column i = 0; i < COLUMN_COUNT; i++) {
        int gap = (i == COLUMN_LIVE ? LIVE_WIDTH : COLUMN_WIDTH) - (int)text_width(cells[i].text);
        if (COLS >= NARROWEST_FOR_ALL_COLUMNS || i == COLUMN_LIVE || i == second)
            g_string_append_printf(figures, "%*s%s", MAX(gap, i != COLUMN_LIVE), "", cells[i].text);
    }
    put(line, style, "%s  %s", figures->str, text);
}

static void draw_row(const struct view *view, int line, const struct table_row *row, attr_t style)
{
    g_autofree char *text = row_text(view, row);
    struct figure cells[] = {units_size(row->live), signed_size(row->change.growth),
                             rate_text(row->change.rate), units_count(row->blocks)};
    put_columns(view, line, style, cells, text);
}

static struct figure column_name(const char *name, bool is_sorted)
{
    struct figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s%s", is_sorted ? "▼" : "", name);
    return figure;
}

static void draw_column_names(const struct view *view, int line)
{
    static const char *const subjects[] = {"PLACE", "STACK", "PROCESS"};
    const struct table_query *query = &view->query;
    struct figure cells[] = {column_name("LIVE", query->order == ORDER_LIVE),
                             column_name("GROWTH", query->order == ORDER_GROWTH),
                             column_name("ALLOCS/S", query->order == ORDER_RATE),
                             column_name("BLOCKS", false)};
    g_autofree char *subject = g_strconcat(
        subjects[query->kind], query->filter ? ", matching " : NULL, query->filter, NULL);
    put_columns(view, line, A_BOLD | A_UNDERLINE, cells, subject);
}

static void draw_rows(struct view *view, int top)
{
    const GArray *rows = view->table.rows;
    uint32_t lowest = view->cursor + 1 - MIN(view->page_rows, view->cursor + 1);
    view->first_row = CLAMP(view->first_row, lowest, view->cursor);
    for (uint32_t i = view->first_row; i < rows->len && i < view->first_row + view->page_rows; i++)
        draw_row(view, top++, &g_array_index(rows, struct table_row, i),
                 i == view->cursor ? A_REVERSE : A_NORMAL);
    if (rows->len == 0)
        put(top, A_DIM, "  %s",
            view->query.filter ? "Nothing matches; Esc clears the filter."
                               : "No allocations so far.");
}

static void draw_frames(struct view *view, int top, const struct table_row *row)
{
    struct feed *feed = view->feed;
    struct heading heading = heading_of(feed, row);
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    for (struct path_id id = paths_find(&feed->paths, &heading); id.index;
         id = paths_get(&feed->paths, id)->caller)
        g_ptr_array_add(places, (gpointer)paths_get(&feed->paths, id)->place);
    draw_row(view, top++, row, A_REVERSE);
    uint32_t room = view->page_rows - 1;
    view->first_frame = MIN(view->first_frame, places->len - MIN(places->len, room));
    for (uint32_t i = view->first_frame; i < places->len && i < view->first_frame + room; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        append_place(text, &feed->profile, places->pdata[i]);
        put(top++, A_NORMAL, "  #%-3u %s", i, text->str);
    }
}

static void draw_keys(const struct view *view)
{
    if (view->typed)
        put(LINES - 1, A_BOLD, "Function, file or library: %s_", view->typed->str);
    else
        put(LINES - 1, A_REVERSE, "q quit  l/g/r sort  Enter open  Esc back  / filter  p process%s",
            view->feed->folder ? "  m mark now" : "");
}

void draw_view(struct view *view)
{
    erase();
    draw_title(view);
    draw_totals(view);
    int line = draw_graphs(view->feed, 2);
    draw_column_names(view, line++);
    view->page_rows = (uint32_t)MAX(LINES - 1 - line, 1);
    const struct table_row *row = view_current_row(view);
    if (view->shows_frames && row)
        draw_frames(view, line, row);
    else
        draw_rows(view, line);
    draw_keys(view);
    refresh();
}

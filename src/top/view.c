#include "top/view.h"

#include <curses.h>

enum { LONGEST_FILTER = 200, ESCAPE = 27, DELETE = 127 };

void view_init(struct view *view, struct feed *feed, uint32_t process)
{
    *view = (struct view){.feed = feed, .query.process = process};
    table_init(&view->table, feed, &view->query);
}

void view_deinit(struct view *view)
{
    table_deinit(&view->table);
    g_free(view->query.filter);
    if (view->typed)
        g_string_free(view->typed, TRUE);
}

const struct table_row *view_current_row(const struct view *view)
{
    const GArray *rows = view->table.rows;
    return view->cursor < rows->len ? &g_array_index(rows, struct table_row, view->cursor) : NULL;
}

static void rebuild_around(struct view *view, uint64_t identity)
{
    table_deinit(&view->table);
    table_init(&view->table, view->feed, &view->query);
    view->cursor = 0;
    for (uint32_t i = 0; view->follows_row && i < view->table.rows->len; i++)
        if (g_array_index(view->table.rows, struct table_row, i).identity == identity)
            view->cursor = i;
}

void view_rebuild(struct view *view)
{
    const struct table_row *row = view_current_row(view);
    rebuild_around(view, row ? row->identity : 0);
}

/* With an identity of zero, the cursor stays on top. */
static void show(struct view *view, enum table_kind kind, uint64_t identity)
{
    view->query.kind = kind;
    view->shows_frames = false;
    view->follows_row = identity != 0;
    rebuild_around(view, identity);
}

static void open_row(struct view *view)
{
    const struct table_row *row = view_current_row(view);
    if (!row)
        return;
    if (view->query.kind == TABLE_PROCESSES) {
        view->query.process = (uint32_t)row->identity;
        show(view, TABLE_LINES, 0);
        return;
    }
    bool has_choice = false;
    if (view->query.kind == TABLE_LINES) {
        view->query.line = row->identity;
        show(view, TABLE_STACKS, 0);
        has_choice = view->table.rows->len > 1;
    }
    view->follows_row = view->shows_frames = !has_choice;
    view->first_frame = 0;
}

static void go_back(struct view *view)
{
    if (view->shows_frames && view->table.rows->len > 1) {
        view->shows_frames = false;
        return;
    }
    if (view->query.kind == TABLE_LINES)
        g_clear_pointer(&view->query.filter, g_free);
    show(view, TABLE_LINES, view->query.kind == TABLE_STACKS ? view->query.line : 0);
}

static void move_cursor(struct view *view, int64_t rows)
{
    if (view->shows_frames) {
        view->first_frame = (uint32_t)CLAMP(view->first_frame + rows, 0, INT32_MAX);
        return;
    }
    int64_t last = MAX((int64_t)view->table.rows->len - 1, 0);
    view->cursor = (uint32_t)CLAMP(view->cursor + rows, 0, last);
    view->follows_row = view->cursor > 0;
}

static bool opens(int key)
{
    return key == '\n' || key == -KEY_ENTER || key == -KEY_RIGHT;
}

static bool leaves(int key)
{
    return key == ESCAPE || key == -KEY_LEFT;
}

static bool erases(int key)
{
    return key == '\b' || key == DELETE || key == -KEY_BACKSPACE;
}

static void type(struct view *view, int key)
{
    GString *typed = view->typed;
    if (opens(key) || leaves(key)) {
        g_free(view->query.filter);
        view->query.filter = g_string_free(typed, leaves(key) || typed->len == 0);
        view->typed = NULL;
        show(view, TABLE_LINES, 0);
    } else if (erases(key) && typed->len > 0) {
        g_string_truncate(typed, (gsize)(g_utf8_prev_char(typed->str + typed->len) - typed->str));
    } else if (key > 0 && g_unichar_isprint(key) && typed->len < LONGEST_FILTER) {
        g_string_append_unichar(typed, key);
    }
}

static void sort(struct view *view, enum table_order order)
{
    view->query.order = order;
    view->follows_row = view->shows_frames;
    view_rebuild(view);
}

static void mark(struct view *view)
{
    if (!view->feed->folder)
        return;
    feed_update(view->feed);
    feed_mark(view->feed);
    sort(view, ORDER_GROWTH);
}

static int64_t distance_of(const struct view *view, int key)
{
    switch (key) {
    case -KEY_UP:
    case 'k':
        return -1;
    case -KEY_DOWN:
    case 'j':
        return 1;
    case -KEY_PPAGE:
        return -(int64_t)view->page_rows;
    case -KEY_NPAGE:
    case ' ':
        return view->page_rows;
    case -KEY_HOME:
        return -INT32_MAX;
    case -KEY_END:
        return INT32_MAX;
    default:
        return 0;
    }
}

bool view_press(struct view *view, int key)
{
    if (view->typed) {
        type(view, key);
        return true;
    }
    if (key == 'l' || key == 'g' || key == 'r')
        sort(view, key == 'l' ? ORDER_LIVE : key == 'g' ? ORDER_GROWTH : ORDER_RATE);
    else if (key == 'm')
        mark(view);
    else if (key == 'p')
        show(view, TABLE_PROCESSES, view->query.process);
    else if (key == '/')
        view->typed = g_string_new(NULL);
    else if (opens(key))
        open_row(view);
    else if (leaves(key) || erases(key))
        go_back(view);
    else if (distance_of(view, key))
        move_cursor(view, distance_of(view, key));
    return key != 'q';
}

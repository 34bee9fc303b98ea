#include "report/text/screen.h"

#include "base/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { NARROWEST = 30, WIDEST = 1000, WIDTH_OF_UNSIZED_TERMINAL = 80, WIDTH_OF_PIPE = 120 };

/* Returns zero if nothing limits the width. */
static size_t stated_width(FILE *out)
{
    guint64 columns = 0;
    const char *variable = g_getenv("COLUMNS");
    if (variable && g_ascii_string_to_unsigned(variable, 10, 1, G_MAXUINT, &columns, NULL))
        return columns;
    struct winsize size = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : WIDTH_OF_UNSIZED_TERMINAL;
}

static bool suits_color(FILE *out)
{
    const char *refusal = g_getenv("NO_COLOR");
    const char *terminal = g_getenv("TERM");
    return isatty(fileno(out)) && !(refusal && *refusal) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

void screen_init(struct screen *screen, FILE *out, enum color_choice color)
{
    size_t width = stated_width(out);
    *screen = (struct screen){
        .out = out,
        .width = width ? CLAMP(width, NARROWEST, WIDEST) : WIDTH_OF_PIPE,
        .color = color == COLOR_AUTO ? suits_color(out) : color == COLOR_ALWAYS,
        .cuts = width > 0,
        .line = g_string_new(NULL),
    };
}

void screen_deinit(struct screen *screen)
{
    if (screen->line)
        g_string_free(g_steal_pointer(&screen->line), TRUE);
}

void screen_put(struct screen *screen, enum style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "\033[1m", [STYLE_FAINT] = "\033[2m",    [STYLE_NAME] = "\033[1;36m",
        [STYLE_PLOT] = "\033[34m",  [STYLE_WARNING] = "\033[33m",
    };
    bool styled = screen->color && style != STYLE_PLAIN;
    if (styled)
        g_string_append(screen->line, codes[style]);
    text_append_safe(screen->line, text);
    if (styled)
        g_string_append(screen->line, "\033[0m");
    screen->column += text_width(text);
}

void screen_put_right(struct screen *screen, enum style style, const char *text, size_t end_column)
{
    screen_pad(screen, end_column - MIN(end_column, text_width(text)));
    screen_put(screen, style, text);
}

void screen_pad(struct screen *screen, size_t column)
{
    for (; screen->column < column; screen->column++)
        g_string_append_c(screen->line, ' ');
}

void screen_indent(struct screen *screen, size_t column)
{
    screen_pad(screen, column);
    screen->indent = column;
}

bool screen_fits(const struct screen *screen, size_t width)
{
    return screen->column + width <= screen->width;
}

void screen_make_room(struct screen *screen, size_t gap, size_t width)
{
    size_t indent = screen->indent;
    if (screen->column <= indent)
        return;
    if (screen_fits(screen, gap + width)) {
        screen_pad(screen, screen->column + gap);
        return;
    }
    screen_end_line(screen);
    screen_indent(screen, indent);
}

void screen_field(struct screen *screen, size_t gap, enum style style, const char *text)
{
    screen_make_room(screen, gap, text_width(text));
    size_t room = screen->width - MIN(screen->column, screen->width - NARROWEST / 3);
    g_autofree char *fitted = screen->cuts ? text_fit(text, room) : NULL;
    screen_put(screen, style, fitted ? fitted : text);
}

void screen_prose(struct screen *screen, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* Where no width is stated, the reader's own program wraps, and a search finds whole lines. */
    g_auto(GStrv) words = g_strsplit(text, " ", screen->cuts ? -1 : 1);
    for (char **word = words; *word; word++) {
        screen_make_room(screen, 1, screen->cuts ? text_width(*word) : 0);
        screen_put(screen, style, *word);
    }
}

void screen_phrase(struct screen *screen, size_t gap, enum style style, const char *text)
{
    screen_make_room(screen, gap, text_width(text));
    if (screen_fits(screen, text_width(text)))
        screen_put(screen, style, text);
    else
        screen_prose(screen, style, "%s", text);
}

void screen_end_line(struct screen *screen)
{
    GString *line = screen->line;
    while (line->len > 0 && line->str[line->len - 1] == ' ')
        g_string_truncate(line, line->len - 1);
    g_string_append_c(line, '\n');
    fputs(line->str, screen->out);
    g_string_truncate(line, 0);
    screen->column = screen->indent = 0;
}

/* Writes styled lines that suit a stream's width. All text is made terminal-safe on its way. */
#ifndef REPORT_TEXT_SCREEN_H
#define REPORT_TEXT_SCREEN_H

#include "report/report.h"

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_NAME, STYLE_PLOT, STYLE_WARNING };

struct screen {
    FILE *out;
    size_t width;
    bool color;
    bool cuts; /* A field wider than a line is shortened. Not so for a pipe or a file. */
    size_t column;
    size_t indent; /* Where the present line goes on if it wraps. */
    GString *line;
};

void screen_init(struct screen *screen, FILE *out, enum color_choice color);
void screen_deinit(struct screen *screen);

/* These add to the line without wrapping. */
void screen_put(struct screen *screen, enum style style, const char *text);
void screen_put_right(struct screen *screen, enum style style, const char *text, size_t end_column);
void screen_pad(struct screen *screen, size_t column);

/* Pads to `column`, and makes that the indent. */
void screen_indent(struct screen *screen, size_t column);

bool screen_fits(const struct screen *screen, size_t width);

/* Leaves `gap` spaces if `width` more columns then fit, and otherwise wraps. */
void screen_make_room(struct screen *screen, size_t gap, size_t width);

/* Adds text that must stay in one piece, after `gap` spaces or on the next line. */
void screen_field(struct screen *screen, size_t gap, enum style style, const char *text);

/* The same for text that must not be shortened: if no line holds it, it wraps between words. */
void screen_phrase(struct screen *screen, size_t gap, enum style style, const char *text);

/* Adds prose, wrapped between words. */
__attribute__((format(printf, 3, 4))) void screen_prose(struct screen *screen, enum style style,
                                                        const char *format, ...);

/* Prose from `indent` on, which ends its line. */
#define screen_line(screen, indent, ...)                                                           \
    (screen_indent(screen, indent), screen_prose(screen, __VA_ARGS__), screen_end_line(screen))

/* Ends the line, even an empty one, and clears the indent. */
void screen_end_line(struct screen *screen);

#endif

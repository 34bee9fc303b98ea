/* Makes the user's bytes (symbols, paths, arguments) safe to show on a terminal. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <glib.h>

/* Appends `text` as printable UTF-8 on one line. Control characters, characters that reorder or
 * break lines, and bytes that are not UTF-8 become \xNN. Safe text is left as it is. */
void text_append_safe(GString *out, const char *text);

/* The same, as a new string for g_free(). */
char *text_safe(const char *text);

/* The terminal columns that `text` takes once it is safe. */
size_t text_width(const char *text);

/* Safe text of at most `width` columns, with "…" in place of its middle if need be. g_free() it. */
char *text_fit(const char *text, size_t width);

/* With each `old` replaced, as a new string for g_free(). */
char *text_replace(const char *text, const char *old, const char *new);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* Lower-case hexadecimal, for g_free(). */
char *text_of_bytes(const void *bytes, size_t size);

#endif

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { ESCAPE_WIDTH = sizeof "\\xNN" - 1 };

/* Whether the character at the start of `text` may be shown as it is. */
static bool is_harmless(const char *text)
{
    if ((unsigned char)*text < 0x80)
        return g_ascii_isprint(*text);
    gunichar character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(character))
        return false;
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

static size_t character_width(const char *text)
{
    if ((unsigned char)*text < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

void text_append_safe(GString *out, const char *text)
{
    while (*text) {
        const char *end = text;
        while (is_harmless(end))
            end = g_utf8_next_char(end);
        g_string_append_len(out, text, end - text);
        if (*end)
            g_string_append_printf(out, "\\x%02x", (unsigned char)*end++);
        text = end;
    }
}

char *text_safe(const char *text)
{
    GString *safe = g_string_new(NULL);
    text_append_safe(safe, text);
    return g_string_free(safe, FALSE);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        bool harmless = is_harmless(text);
        width += harmless ? character_width(text) : ESCAPE_WIDTH;
        text = harmless ? g_utf8_next_char(text) : text + 1;
    }
    return width;
}

char *text_fit(const char *text, size_t width)
{
    g_autofree char *safe = text_safe(text);
    if (text_width(safe) <= width)
        return g_steal_pointer(&safe);

    /* The end of a qualified name or a path says the most, so it gets two thirds. */
    size_t used = 1;
    const char *head_end = safe;
    for (; used + character_width(head_end) <= 1 + width / 3; head_end = g_utf8_next_char(head_end))
        used += character_width(head_end);
    const char *tail = safe + strlen(safe);
    while (tail > head_end && used + character_width(g_utf8_prev_char(tail)) <= width) {
        tail = g_utf8_prev_char(tail);
        used += character_width(tail);
    }
    return g_strdup_printf("%.*s…%s", (int)(head_end - safe), safe, tail);
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_of_bytes(const void *bytes, size_t size)
{
    char *text = g_malloc0(2 * size + 1);
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[((const uint8_t *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

char *text_replace(const char *text, const char *old, const char *new)
{
    g_auto(GStrv) parts = g_strsplit(text, old, -1);
    return g_strjoinv(new, parts);
}

#include "recorder/support/text.h"

#include "recorder/support/os.h"

#include <string.h>

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.bytes = buffer, .capacity = capacity};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    size_t room = text->capacity - 1 - text->length;
    if (count > room) {
        count = room;
        text->cut = true;
    }
    memcpy(text->bytes + text->length, bytes, count);
    text->length += count;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[number % base];
        number /= base;
    } while (number);
    text_add_bytes(text, digits + first, sizeof digits - first);
}

void text_add_absolute(struct text *text, const char *path)
{
    if (path[0] != '/') {
        long size = os_call(getcwd, text->bytes + text->length, text->capacity - text->length);
        if (size > 0) {
            text->length += size - 1;
            text_add(text, "/");
        }
    }
    text_add(text, path);
}

void text_mask_controls(struct text *text, size_t start)
{
    for (size_t i = start; i < text->length; i++)
        if ((unsigned char)text->bytes[i] < ' ' || text->bytes[i] == '\x7f')
            text->bytes[i] = '?';
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* A stretch of a log's line, and ways to take words off its ends. Each returns whether the word
 * was there; if not, a literal leaves the text as it was. */
#ifndef FORMATS_LOG_TEXT_H
#define FORMATS_LOG_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *start, *end;
};

static inline size_t span_size(struct span text)
{
    return text.end - text.start;
}

/* For g_free(). */
static inline char *span_copy(struct span text)
{
    return g_strndup(text.start, span_size(text));
}

static inline const char *span_find(struct span text, const char *literal)
{
    return memmem(text.start, span_size(text), literal, strlen(literal));
}

static inline bool span_take(struct span *text, const char *literal)
{
    size_t size = strlen(literal);
    bool found = span_size(*text) >= size && memcmp(text->start, literal, size) == 0;
    text->start += found ? size : 0;
    return found;
}

static inline bool span_take_last(struct span *text, const char *literal)
{
    size_t size = strlen(literal);
    bool found = span_size(*text) >= size && memcmp(text->end - size, literal, size) == 0;
    text->end -= found ? size : 0;
    return found;
}

static inline bool span_is(struct span text, const char *literal)
{
    return span_take(&text, literal) && text.start == text.end;
}

static inline bool is_blank(char byte)
{
    return (unsigned char)byte <= ' ' && (byte == ' ' || byte == '\t' || byte == '\r');
}

static inline bool span_take_blanks(struct span *text)
{
    const char *start = text->start;
    while (text->start < text->end && is_blank(*text->start))
        text->start++;
    return text->start != start;
}

static inline bool span_take_last_blanks(struct span *text)
{
    const char *end = text->end;
    while (text->start < text->end && is_blank(text->end[-1]))
        text->end--;
    return text->end != end;
}

/* One more than the digit's value, or zero. A table, since digits and letters come at random. */
static inline unsigned hex_digit_plus_one(char byte)
{
    static const uint8_t values[256] = {
        ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
        ['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
        ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
        ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16};
    return values[(unsigned char)byte];
}

/* Digits without "0x". */
static inline bool span_take_hex(struct span *text, uint64_t *number)
{
    const char *at = text->start;
    uint64_t value = 0;
    for (unsigned digit; at < text->end && (digit = hex_digit_plus_one(*at)); at++)
        value = value << 4 | (digit - 1);
    size_t digits = at - text->start;
    text->start = at;
    *number = value;
    return digits >= 1 && digits <= 16;
}

static inline bool span_take_last_hex(struct span *text, uint64_t *number)
{
    const char *at = text->end;
    uint64_t value = 0;
    unsigned shift = 0;
    for (unsigned digit; at > text->start && shift < 64 && (digit = hex_digit_plus_one(at[-1]));
         at--, shift += 4)
        value |= (uint64_t)(digit - 1) << shift;
    text->end = at;
    *number = value;
    return shift > 0;
}

static inline bool span_take_decimal(struct span *text, uint64_t *number)
{
    const char *start = text->start;
    const char *at = start;
    uint64_t value = 0;
    for (; at < text->end && (unsigned)(*at - '0') < 10; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *at - '0', &value))
            return false;
    text->start = at;
    *number = value;
    return at != start;
}

#endif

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

/* Digits and letters come at random, so hexadecimal is read eight bytes at a time and without
 * branches. In a word, the text's first byte is the highest. */
enum { WORD_BYTES = sizeof(uint64_t) };

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_BE(word);
}

/* A shorter text, in the low bytes. */
static inline uint64_t short_word(struct span text)
{
    uint64_t word = 0;
    while (text.start < text.end)
        word = word << 8 | (uint8_t)*text.start++;
    return word;
}

/* The top bit of each byte that is no digit. */
static inline uint64_t word_non_digits(uint64_t word)
{
    uint64_t ascii = word & EACH_BYTE(0x7f);
    uint64_t lower = ascii | EACH_BYTE(0x20);
    uint64_t digits = (ascii + EACH_BYTE(0x80 - '0')) & ~(ascii + EACH_BYTE(0x7f - '9'));
    uint64_t letters = (lower + EACH_BYTE(0x80 - 'a')) & ~(lower + EACH_BYTE(0x7f - 'f'));
    return (word | ~(digits | letters)) & EACH_BYTE(0x80);
}

/* Four bits for each byte, which mean nothing unless it is a digit. */
static inline uint64_t word_value(uint64_t word)
{
    word = ((word & EACH_BYTE(0x0f)) + (word >> 6 & EACH_BYTE(1)) * 9) & EACH_BYTE(0x0f);
    word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    return (uint32_t)(word | word >> 16);
}

/* Each takes up to eight digits, and returns how many. */
static inline unsigned take_hex_word(struct span *text, uint64_t *value)
{
    size_t size = span_size(*text);
    uint64_t word = size >= WORD_BYTES ? word_at(text->start)
                                       : short_word(*text) << 8 << 8 * (WORD_BYTES - 1 - size);
    uint64_t stops = word_non_digits(word);
    unsigned count = stops ? __builtin_clzll(stops) / 8 : WORD_BYTES;
    *value = word_value(word) >> 4 * (WORD_BYTES - count);
    text->start += count;
    return count;
}

static inline unsigned take_last_hex_word(struct span *text, uint64_t *value)
{
    uint64_t word =
        span_size(*text) >= WORD_BYTES ? word_at(text->end - WORD_BYTES) : short_word(*text);
    uint64_t stops = word_non_digits(word);
    unsigned count = stops ? __builtin_ctzll(stops) / 8 : WORD_BYTES;
    *value = word_value(word) & ((UINT64_C(1) << 4 * count) - 1);
    text->end -= count;
    return count;
}

/* Up to sixteen digits, without "0x". */
__attribute__((always_inline)) static inline bool span_take_hex(struct span *text, uint64_t *number)
{
    unsigned count = take_hex_word(text, number);
    uint64_t low = 0;
    if (count == WORD_BYTES) {
        *number <<= 4 * take_hex_word(text, &low);
        *number |= low;
    }
    return count > 0;
}

__attribute__((always_inline)) static inline bool span_take_last_hex(struct span *text,
                                                                     uint64_t *number)
{
    unsigned count = take_last_hex_word(text, number);
    uint64_t high = 0;
    if (count == WORD_BYTES && take_last_hex_word(text, &high) > 0)
        *number |= high << 4 * WORD_BYTES;
    return count > 0;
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

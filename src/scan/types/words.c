#include "scan/types/words.h"

#include <string.h>

/* So many words on either side of a pointer are always in the window. */
enum { WORD = sizeof(uint64_t), MARGIN = 32, WORTH_A_BATCH = 4 };

void words_find_all(const struct words *words, const uint64_t *addresses, size_t count,
                    uint32_t *found)
{
    block_table_find_all(words->blocks, addresses, count, found);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; found[i] != NO_BLOCK && j < WORDS_TABLES; j++)
            __builtin_prefetch((const char *)words->tables[j].first +
                               found[i] * words->tables[j].stride);
}

/* Looks up the addresses from `first` on, but for those too near the end of a window that slides.
 */
static void fill(struct words *words, size_t first)
{
    words->count +=
        sketch_read(&words->cursor, words->window + words->count, WORDS_WINDOW - words->count);
    uint64_t addresses[WORDS_WINDOW];
    size_t asked = 0, end = words->cursor.at ? WORDS_WINDOW - MARGIN : words->count;
    for (size_t i = first; i < end; i++) {
        if (words->window[i].is_address &&
            block_table_may_hold(words->blocks, words->window[i].value)) {
            addresses[asked] = words->window[i].value;
            words->places[asked++] = (uint16_t)i;
        }
    }
    if (asked >= WORTH_A_BATCH)
        words_find_all(words, addresses, asked, words->targets);
    else
        for (size_t i = 0; i < asked; i++)
            words->targets[i] = block_table_find(words->blocks, addresses[i]);
    words->found = asked;
    words->next = words->latest = 0;
}

void words_open(struct words *words, struct sketch_cursor cursor)
{
    words->cursor = cursor;
    words->count = 0;
    fill(words, 0);
}

bool words_next(struct words *words, struct pointer *pointer)
{
    for (;;) {
        while (words->next < words->found) {
            size_t i = words->next++;
            if (words->targets[i] == NO_BLOCK)
                continue;
            const struct sketch_word *word = &words->window[words->latest = words->places[i]];
            *pointer = (struct pointer){word->offset, word->value, words->targets[i]};
            return true;
        }
        if (!words->cursor.at)
            return false;
        words->count = (size_t)2 * MARGIN;
        memmove(words->window, words->window + WORDS_WINDOW - words->count,
                words->count * sizeof *words->window);
        fill(words, MARGIN);
    }
}

static const struct sketch_word *find(const struct words *words, uint64_t offset)
{
    size_t i = words->latest;
    offset -= offset % WORD;
    while (i > 0 && words->window[i].offset > offset)
        i--;
    while (i < words->count && words->window[i].offset < offset)
        i++;
    return i < words->count && words->window[i].offset == offset ? &words->window[i] : NULL;
}

bool words_read(const struct words *words, uint64_t offset, size_t size, uint64_t *number)
{
    const struct sketch_word *word = find(words, offset);
    if (!word || !size || offset % WORD + size > word->known)
        return false;
    *number = word->value >> offset % WORD * 8 & UINT64_MAX >> (WORD - size) * 8;
    return true;
}

bool words_is_large(const struct words *words, uint64_t offset)
{
    const struct sketch_word *word = find(words, offset);
    return word && word->known < WORD;
}

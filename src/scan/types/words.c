#include "scan/types/words.h"

#include <string.h>

/* So many words on either side of a pointer are always in the window. */
enum { WORD = sizeof(uint64_t), MARGIN = 32, WORTH_A_BATCH = 4 };

static void fill(struct words *words)
{
    uint64_t addresses[WORDS_WINDOW];
    uint32_t found[WORDS_WINDOW];
    uint16_t places[WORDS_WINDOW];
    size_t asked = 0;
    for (struct sketch_word *word = &words->window[words->count];
         words->count < WORDS_WINDOW && sketch_next(&words->cursor, word); word++, words->count++) {
        words->targets[words->count] = NO_BLOCK;
        if (word->is_address && block_table_may_hold(words->blocks, word->value)) {
            addresses[asked] = word->value;
            places[asked++] = (uint16_t)words->count;
        }
    }
    if (asked >= WORTH_A_BATCH)
        block_table_find_all(words->blocks, addresses, asked, found);
    for (size_t i = 0; i < asked; i++)
        words->targets[places[i]] =
            asked >= WORTH_A_BATCH ? found[i] : block_table_find(words->blocks, addresses[i]);
}

void words_open(struct words *words, const struct block_table *blocks, struct sketch_cursor cursor)
{
    words->blocks = blocks;
    words->cursor = cursor;
    words->count = words->next = 0;
    fill(words);
}

static void slide(struct words *words)
{
    size_t dropped = words->next - MARGIN;
    words->count -= dropped;
    words->next -= dropped;
    memmove(words->window, words->window + dropped, words->count * sizeof *words->window);
    memmove(words->targets, words->targets + dropped, words->count * sizeof *words->targets);
    fill(words);
}

bool words_next(struct words *words, struct pointer *pointer)
{
    while (words->next < words->count) {
        if (words->cursor.at && words->next + MARGIN >= WORDS_WINDOW)
            slide(words);
        size_t i = words->next++;
        if (words->targets[i] != NO_BLOCK) {
            *pointer = (struct pointer){words->window[i].offset, words->window[i].value,
                                        words->targets[i]};
            return true;
        }
    }
    return false;
}

static const struct sketch_word *find(const struct words *words, uint64_t offset)
{
    size_t i = words->next - (words->next > 0);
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

/* Goes through a sketch's pointers to blocks, with the words around each at hand. */
#ifndef SCAN_TYPES_WORDS_H
#define SCAN_TYPES_WORDS_H

#include "scan/block_table.h"
#include "scan/types/sketch.h"

enum { WORDS_WINDOW = BLOCK_TABLE_BATCH, WORDS_TABLES = 5 };

/* The caller sets the first two, once. */
struct words {
    const struct block_table *blocks;
    /* Arrays by block, whose entries are fetched ahead for the blocks that many pointers lead to.
     */
    struct {
        const void *first;
        size_t stride;
    } tables[WORDS_TABLES];
    struct sketch_cursor cursor;
    struct sketch_word window[WORDS_WINDOW];
    size_t count, latest;
    /* The window's addresses that have been looked up: where each is, and its block. */
    uint16_t places[WORDS_WINDOW];
    uint32_t targets[WORDS_WINDOW];
    size_t found, next;
};

struct pointer {
    uint64_t offset, address;
    uint32_t block;
};

void words_open(struct words *words, struct sketch_cursor cursor);

/* Fetches ahead what following these pointers will read; at most WORDS_WINDOW of them. */
void words_find_all(const struct words *words, const uint64_t *addresses, size_t count,
                    uint32_t *found);

bool words_next(struct words *words, struct pointer *pointer);

/* Reads a number near the latest pointer. Fails if the sketch has not kept it. */
bool words_read(const struct words *words, uint64_t offset, size_t size, uint64_t *number);

/* Whether the word at `offset` was kept in part, since it is neither small nor an address. */
bool words_is_large(const struct words *words, uint64_t offset);

#endif

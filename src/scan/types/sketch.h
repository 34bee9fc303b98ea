/* Keeps, of a held process's blocks, the few words that typing needs, in a few bytes each.
 *
 * They are the addresses, the words near them (lengths, counts, the tags of variants), and the
 * control bytes of hash tables. A block without an address has none. A sketch never leaves memory.
 */
#ifndef SCAN_TYPES_SKETCH_H
#define SCAN_TYPES_SKETCH_H

#include "process/procfs/address_space.h"

enum { SKETCH_MOST_SPANS = 8, SKETCH_LIMIT = INT32_MAX /* In bytes; later blocks are left out. */ };

/* Roughly what is mapped. */
struct sketch_filter {
    struct span spans[SKETCH_MOST_SPANS];
    size_t count;
};

void sketch_filter_init(struct sketch_filter *filter, const struct address_space *space);

/* What several writers have made, each of later blocks, can be joined end to end. */
struct sketch_writer {
    const struct sketch_filter *filter;
    GString *out;
    uint32_t block;
    uint64_t next; /* The word that would follow the last. */
    bool has_begun, has_addresses;
};

/* Adds the block at `start`, or a part of it, from its word `first` on. */
void sketch_write(struct sketch_writer *writer, uint32_t block, uint64_t start, uint64_t first,
                  const uint64_t *words, size_t count, bool is_part);

struct sketch {
    GString *bytes;
    uint32_t *places; /* By block; zero if it has no words. */
    uint64_t base;
};

/* Takes over `bytes`. */
void sketch_init(struct sketch *sketch, GString *bytes, const struct sketch_filter *filter,
                 uint32_t block_count);
void sketch_deinit(struct sketch *sketch);

struct sketch_word {
    uint64_t offset; /* In bytes. */
    uint64_t value;
    uint8_t known; /* How many of its low bytes: 1, 4 or 8. */
    bool is_address;
    uint8_t vacancies; /* A bit for each byte that would mark a vacant bucket of a hash table. */
};

struct sketch_cursor {
    const uint8_t *at;
    uint32_t block;
    uint64_t start, base, next;
};

static inline struct sketch_cursor sketch_open(const struct sketch *sketch, uint32_t block,
                                               uint64_t start)
{
    uint32_t place = sketch->places[block];
    return (struct sketch_cursor){place ? (const uint8_t *)sketch->bytes->str + place : NULL, block,
                                  start, .base = sketch->base};
}

/* Gives the block's next words, and returns how many. */
size_t sketch_read(struct sketch_cursor *cursor, struct sketch_word *words, size_t most);

static inline bool sketch_next(struct sketch_cursor *cursor, struct sketch_word *word)
{
    return sketch_read(cursor, word, 1) > 0;
}

#endif

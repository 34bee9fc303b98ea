/* What the steps of a walk share, and the parts of glibc's chunk header that all of them read. */
#ifndef SCAN_WALK_WALKER_H
#define SCAN_WALK_WALKER_H

#include "scan/block_table.h"
#include "scan/walk/result.h"

enum {
    WORD = sizeof(uint64_t),
    LEAST_PAGE = 4096, /* A core may come from a machine with larger ones. */
    CHUNK_HEADER = 2 * WORD,
    CHUNK_ALIGNMENT = 2 * WORD,
    LEAST_CHUNK = 4 * WORD,
    FAST_BINS = 10,
};

enum { PREV_INUSE = 1, IS_MMAPPED = 2, NON_MAIN_ARENA = 4, CHUNK_FLAGS = 7 };

struct chunk_header {
    uint64_t previous_size, size_and_flags;
};

static inline uint64_t chunk_size(struct chunk_header header)
{
    return header.size_and_flags & ~(uint64_t)CHUNK_FLAGS;
}

/* Nothing has been written before the first chunk of fresh memory. */
static inline bool chunk_may_be_first(struct chunk_header header)
{
    return !header.previous_size && (header.size_and_flags & CHUNK_FLAGS) == PREV_INUSE;
}

struct arena {
    uint64_t address, top, system_bytes;
    uint64_t fast_bins[FAST_BINS];
    /* Where its first memory lies, if it is a main arena that has had to map some for want of a
     * break. Otherwise zero. */
    uint64_t scattered_from;
};

enum part_kind {
    PART_MAIN,   /* Chunks of a main arena, perhaps with the program's own memory between. */
    PART_THREAD, /* One heap of another arena. */
    PART_MAPPED, /* One chunk. */
};

struct heap_part {
    struct span span;
    uint64_t first, last; /* Where its chunks start and end. */
    enum part_kind kind;
};

struct walker {
    struct heap_walk *walk;
    struct block_table *blocks;
    const struct address_space *space;
    GArray *arenas; /* struct arena */
    GArray *tops;   /* uint64_t, in order. */
    GArray *parts;  /* struct heap_part */

    /* What glibc says of its mapped chunks. */
    bool knows_mapped;
    uint64_t mapped_count, mapped_bytes;
    /* Then they end a header short of their mappings, and each mremap counts that again. */
    bool is_from_2_43;

    uint64_t *first_words; /* Of each block: in one that is cached, the link to the next. */
    GArray *likely_caches; /* The starts of the blocks that look like a thread's cache in use. */
};

/* Keeps the first of each kind. */
G_GNUC_PRINTF(3, 4)
void walker_report(struct walker *walker, enum heap_problem_kind kind, const char *format, ...);

/* Reports what lies there as missing if it cannot be read, and else as corrupt. */
void walker_report_damage(struct walker *walker, const char *what, uint64_t address);

/* Puts the parts in order, and drops any that overlaps another. */
void walker_sort_parts(struct walker *walker);

/* The runs of private, anonymous memory that are in no part yet, as struct span. Areas that touch
 * are joined, since madvise() and mprotect() split them. */
GArray *walker_unclaimed(struct walker *walker);

#endif

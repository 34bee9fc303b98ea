/* Finds the live blocks of glibc's heap in memory that nobody recorded, with no symbols.
 *
 * It knows glibc 2.28 to 2.43 on 64-bit CPUs, linked either way. The memory is untrusted, so a walk
 * never fails: it gives what it could find, and says what was wrong.
 */
#ifndef SCAN_WALK_HEAP_WALK_H
#define SCAN_WALK_HEAP_WALK_H

#include "scan/block_table.h"

enum heap_problem_kind {
    HEAP_NOT_FOUND,       /* There is no arena of glibc's. */
    HEAP_OTHER_ALLOCATOR, /* Its blocks are not in the table, though glibc's may be. */
    HEAP_BUSY,            /* An arena is locked. */
    HEAP_MISSING,         /* Some of it cannot be read. */
    HEAP_CORRUPT,
    HEAP_UNCERTAIN, /* What was found does not add up to glibc's own figures. */
    HEAP_TOO_LARGE,
    HEAP_PROBLEM_KINDS,
};

struct heap_walk {
    uint32_t arenas, mapped_chunks, thread_caches;
    uint64_t live_bytes;
    uint64_t free_bytes, free_chunks; /* With their headers. Tops and cached chunks count too. */

    /* Both are struct span, in order, and no roots. A part of a heap that could not be walked is
     * left out, as is what the program took with sbrk() itself. */
    GArray *spans; /* Heaps and mapped chunks. */
    GArray *own;   /* The allocator's variables, in libc or in a static executable. */

    /* The first of each kind, or NULL: a clause in lower case, such as "the heap is corrupt at
     * 0x5000". With any of them, blocks may be lacking, or be taken for live though they are free. */
    char *problems[HEAP_PROBLEM_KINDS];
};

/* Sets up `blocks` too, and indexes it. Sizes are usable sizes, and sites are zero. The space is
 * listed already. `thread_pointers` (uint64_t: fs_base or tpidr_el0) may be NULL or lack threads,
 * whose caches then pass for blocks while they are empty. */
void heap_walk_init(struct heap_walk *walk, struct block_table *blocks,
                    const struct address_space *space, const GArray *thread_pointers);
void heap_walk_deinit(struct heap_walk *walk);

/* Whether a thread may be in the middle of a change, so that it is worth letting the process run
 * and walking again. A process with one thread takes no lock, and then only looks corrupt. */
static inline bool heap_walk_may_settle(const struct heap_walk *walk)
{
    return walk->problems[HEAP_BUSY] || walk->problems[HEAP_CORRUPT] ||
           walk->problems[HEAP_UNCERTAIN];
}

static inline bool heap_walk_is_exact(const struct heap_walk *walk)
{
    for (size_t kind = 0; kind < HEAP_PROBLEM_KINDS; kind++)
        if (walk->problems[kind])
            return false;
    return true;
}

#endif

/* What a walk of the heap finds, apart from the blocks. */
#ifndef SCAN_WALK_RESULT_H
#define SCAN_WALK_RESULT_H

#include <glib.h>
#include <stdint.h>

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
     * 0x5000". With any of them, blocks may be lacking, or be taken for live though they are free.
     */
    char *problems[HEAP_PROBLEM_KINDS];
};

#endif

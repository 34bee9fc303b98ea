/* Knows an allocator that is built into a program or a library, under any names and even stripped,
 * by the texts that it holds. Any thread may call in. */
#ifndef FORMATS_LEDGER_ALLOCATOR_MARKS_H
#define FORMATS_LEDGER_ALLOCATOR_MARKS_H

#include <stdint.h>

enum { ALLOCATOR_MARKS_MOST = 3 };

struct allocator_names {
    const char *names[ALLOCATOR_MARKS_MOST + 1]; /* NULL-terminated. */
};

/* The allocators in a file that are there to be used. */
struct allocator_names allocator_marks_list(const char *path);

/* Those of a file that could have asked the kernel for `mapped` bytes at once. */
struct allocator_names allocator_marks_find(const char *path, uint64_t mapped);

#endif

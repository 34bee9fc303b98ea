/* Knows an allocator that is built into a program or a library, under any names and even stripped,
 * by the texts that it holds. */
#ifndef FORMATS_LEDGER_ALLOCATOR_MARKS_H
#define FORMATS_LEDGER_ALLOCATOR_MARKS_H

#include <stdint.h>

/* For a file whose code has asked the kernel for `mapped` bytes at once. Returns the name of an
 * allocator in it that could have done so, or NULL. Any thread may call it. */
const char *allocator_marks_find(const char *path, uint64_t mapped);

#endif

/* Faults pages in for writing, and changes no byte. It fails where a store would raise a signal. */
#ifndef SUPERVISOR_STORAGE_POPULATE_H
#define SUPERVISOR_STORAGE_POPULATE_H

#include <stdbool.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static inline bool populate(void *memory, size_t size)
{
    return madvise(memory, size, MADV_POPULATE_WRITE) == 0;
}

#endif

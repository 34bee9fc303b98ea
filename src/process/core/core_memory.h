/* The memory behind a core's address space: which file has the bytes of each address. */
#ifndef PROCESS_CORE_CORE_MEMORY_H
#define PROCESS_CORE_CORE_MEMORY_H

#include "process/procfs/address_space.h"

struct core_memory {
    struct memory_source source;
    int fd;
    GArray *extents;
    GPtrArray *files;
    struct span hole, data; /* Of the core file: the last that were found, one after the other. */
};

/* It takes `fd`. Closing the address space that has it as its source destroys it. */
struct core_memory *core_memory_create(int fd);

/* Spans must not overlap. They can be read after the next core_memory_sort(). */
void core_memory_add_dumped(struct core_memory *memory, struct span span, uint64_t offset);
void core_memory_add_zeros(struct core_memory *memory, struct span span);
void core_memory_add_file(struct core_memory *memory, struct span span, GMappedFile *file,
                          uint64_t offset);
void core_memory_sort(struct core_memory *memory);

#endif

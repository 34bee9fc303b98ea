/* Tells the hooks of mmap and its relatives which calls are an allocator's. */
#ifndef RECORDER_HOOKS_MAPPING_H
#define RECORDER_HOOKS_MAPPING_H

#include "recorder/loader/loaded.h"
#include "recorder/loader/redirect.h"

/* An allocator's mappings are the heap, and not the program's own. */
void mapping_hooks_ignore(const struct link_map *allocator);
bool is_allocator_code(uintptr_t address);

/* Adds __sbrk, by which tcmalloc gets its memory. */
void mapping_redirect(struct redirections *list);

#endif

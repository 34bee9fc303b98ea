/* Hooks the allocators that lie inside the executable or a library, by the plans for those. */
#ifndef RECORDER_HOOKS_BUILT_IN_H
#define RECORDER_HOOKS_BUILT_IN_H

#include "ledger/layout.h"
#include "recorder/loader/loaded.h"

/* Call at start-up, before other hooks: adopts the modules that are there, and watches for more. */
void built_in_start(struct ledger_header *header);

/* Lists in the image the allocators that it does not have yet. */
void built_in_describe(void);

/* Whether the module's plan has an allocator, patched or not. */
bool built_in_has_plan(const struct link_map *module);

/* The name of the module's allocator that is called malloc, if that is patched. */
const char *built_in_malloc_of(const struct link_map *module);

/* Whether a static executable's malloc is its libc's, and is patched. */
bool built_in_has_libcs_malloc(void);

#endif

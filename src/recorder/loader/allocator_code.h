/* Knows the allocators' code, whose calls, of mmap above all, are not the program's. */
#ifndef RECORDER_LOADER_ALLOCATOR_CODE_H
#define RECORDER_LOADER_ALLOCATOR_CODE_H

#include "ledger/plan_layout.h"
#include "recorder/loader/loaded.h"

/* One thread at a time may call these three. */
void allocator_code_add_library(const struct link_map *library);
/* The ranges must last. Fails if there are too many modules. */
bool allocator_code_add(const struct loaded_module *module, const struct plan_range *ranges,
                        size_t count);
void allocator_code_remove(const struct plan_range *ranges);

bool allocator_code_holds(uintptr_t address);

#endif

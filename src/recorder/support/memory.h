/* The recorder's private memory: whole, zeroed pages from the kernel. NULL means there are none.
 *
 * They lie far from the program's own mappings. A program may unmap a range and then map over it
 * with MAP_FIXED, and nothing of ours must have moved in meanwhile.
 */
#ifndef RECORDER_SUPPORT_MEMORY_H
#define RECORDER_SUPPORT_MEMORY_H

#include "ledger/layout.h"

#include <stdbool.h>
#include <stddef.h>

void *memory_create(size_t size);
/* Returns `*pointer`, which the first of any threads that find it NULL sets to new memory. */
void *memory_create_once(void *_Atomic *pointer, size_t size);
/* For memory that will all be used: one call costs less than a fault for each page. */
void *memory_create_filled(size_t size);
/* The same saving for memory that may be in use. It is only advice. */
void memory_prefault(void *memory, size_t size);
void memory_destroy(void *memory, size_t size);

/* Puts private zeros in place of a mapping that other threads may yet touch. */
void memory_blank(void *memory, size_t size);

/* Moves a mapping among ours and grows it. `memory` may be NULL; on failure it stays as it was. */
void *memory_grow(void *memory, size_t size, size_t new_size);

/* Grows an array to hold `count` entries, at least doubling it. `array` points to its pointer. */
bool memory_reserve(void *array, size_t *capacity, size_t count, size_t entry_size);

/* Fills in where these pages lie. */
void memory_describe(struct ledger_addresses *addresses);

/* After mlockall(MCL_FUTURE), new pages would be made resident and use up the program's quota. */
void memory_keep_unlocked(void);

#endif

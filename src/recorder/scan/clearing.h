/* Clears each new block under --leaks, so that what its memory held before is no reference.
 *
 * It writes only to pages that hold something, so none becomes resident for it.
 */
#ifndef RECORDER_SCAN_CLEARING_H
#define RECORDER_SCAN_CLEARING_H

#include "recorder/support/compiler.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

extern INTERNAL bool clearing_is_on;

/* From 5.3.1 on, jemalloc rounds sizes above 32 KiB only to pages. What lies between there and the
 * end of the size class is not the block's, and is not cleared. */
extern INTERNAL bool clearing_saw_page_rounding;

/* Puts itself between the hooks and the malloc family, so that it costs nothing when off. */
void clearing_start(void);

/* An allocator's function for how much of a block the program may use, which can be more than it
 * asked for. A resize keeps all of that. */
typedef size_t usable_size_function(void *block);

/* NULL unless the module is a known allocator. */
usable_size_function *clearing_usable_size_in(const struct link_map *module);

/* Clears a block, which may be NULL, from `kept` on. Without `usable_size` it stops at `size`. */
void clearing_clear(void *block, size_t kept, size_t size, usable_size_function *usable_size);

/* Before a resize: how much of the block will be the program's afterwards. */
size_t clearing_kept(void *block, usable_size_function *usable_size);

/* Call before main(), whose frames and whose callers' come here next: a leak scan reads even the
 * words that they never write. An old address with an int over its low half can point anywhere. */
void clearing_wipe_stack(void);

#endif

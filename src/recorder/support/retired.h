/* Lets a mapping go that a stalled thread may yet touch, and uses its addresses again.
 *
 * They never become unmapped, and only ever hold the same kind of thing, so such a thread cannot
 * crash. The latest few stay unused, so that it does no harm either. One thread at a time calls in.
 */
#ifndef RECORDER_SUPPORT_RETIRED_H
#define RECORDER_SUPPORT_RETIRED_H

#include <stddef.h>

/* Mappings of one kind and size, oldest first. A zeroed list is empty. */
struct retired {
    void **places;
    size_t count, capacity;
};

/* The mapping must be private by now. */
void retired_add(struct retired *retired, void *memory);

/* Moves a new mapping to an old one's place, if one is due. Returns where it lies. */
void *retired_replace(struct retired *retired, void *memory, size_t size);

#endif

#include "recorder/support/retired.h"

#include "recorder/support/memory.h"
#include "recorder/support/os.h"

#include <sys/mman.h>

enum { KEPT_UNUSED = 8 };

void retired_add(struct retired *retired, void *memory)
{
    if (memory_reserve(&retired->places, &retired->capacity, retired->count + 1, sizeof memory))
        retired->places[retired->count++] = memory;
}

void *retired_replace(struct retired *retired, void *memory, size_t size)
{
    if (!memory || retired->count <= KEPT_UNUSED)
        return memory;
    void *place = retired->places[0];
    retired->count--;
    for (size_t i = 0; i < retired->count; i++)
        retired->places[i] = ((void *volatile *)retired->places)[i + 1]; /* No call of memmove. */
    size = os_round_to_pages(size);
    long moved = os_call(mremap, memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    return os_failed(moved) ? memory : place;
}

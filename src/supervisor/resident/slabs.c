#include "supervisor/resident/slabs.h"

enum { TCMALLOC_PAGE = 8 << 10, MIMALLOC_SMALL_PAGE = 64 << 10, MIMALLOC_MEDIUM_PAGE = 512 << 10 };
enum { MUSL_SLOTS = 32, MUSL_USUAL_GROUP = 64 << 10 };

/* Where the allocator's pieces are not aligned to their size, a grid gives as much on average. */
static struct span cell_at(uint64_t address, uint64_t size)
{
    uint64_t start = size & (size - 1) ? address - address % size : address & -size;
    return (struct span){start, start + size};
}

/* A slab is the fewest pages that slots fill exactly, so just one of its pages starts with one. */
static struct span jemalloc_slab(uint64_t address, uint64_t slot_size, uint64_t page_size)
{
    uint64_t size = (slot_size >> __builtin_ctzll(slot_size | page_size)) * page_size;
    for (uint64_t start = address & -page_size; address - start < size; start -= page_size)
        if ((address - start) % slot_size == 0)
            return (struct span){start, start + size};
    return cell_at(address, page_size);
}

/* A span has room for a quarter of a thread cache's batch, and wastes at most an eighth. */
static uint64_t tcmalloc_span_size(uint64_t slot_size)
{
    uint64_t fewest = CLAMP((64 << 10) / slot_size, 2, 32) / 4, size = TCMALLOC_PAGE;
    while (size % slot_size > size / 8 || size / slot_size < fewest)
        size += TCMALLOC_PAGE;
    return size;
}

struct span slab_at(const struct heap_region *region, uint64_t address, uint64_t slot_size,
                    uint64_t page_size)
{
    uint64_t size = page_size;
    if (region->kind == HEAP_KIND_PYTHON)
        return region->span;
    if (region->kind == HEAP_KIND_JEMALLOC)
        return jemalloc_slab(address, slot_size, page_size);
    if (region->kind == HEAP_KIND_TCMALLOC)
        size = tcmalloc_span_size(slot_size);
    else if (region->kind == HEAP_KIND_MIMALLOC)
        size = slot_size <= MIMALLOC_SMALL_PAGE / 4 ? MIMALLOC_SMALL_PAGE : MIMALLOC_MEDIUM_PAGE;
    else if (region->kind == HEAP_KIND_MUSL)
        size = MAX(MUSL_USUAL_GROUP, slot_size * MUSL_SLOTS);
    return cell_at(address, (size + page_size - 1) & -page_size);
}

/* Their own tables hold no block either, and do not shrink. jemalloc has 136 bytes of them for a
 * slab of one page, and tcmalloc 56 for a span, beside a map of 2 MiB. musl and Python keep nothing
 * that they could free.
 */
uint64_t slabs_releasable(enum heap_kind kind, uint64_t idle, uint64_t heap_peak)
{
    if (kind == HEAP_KIND_NONE || kind == HEAP_KIND_MUSL || kind == HEAP_KIND_PYTHON)
        return 0;
    uint64_t tables = kind == HEAP_KIND_JEMALLOC   ? heap_peak / 30
                      : kind == HEAP_KIND_TCMALLOC ? heap_peak / 128 + (2 << 20)
                                                   : 0;
    return idle - MIN(idle, tables);
}

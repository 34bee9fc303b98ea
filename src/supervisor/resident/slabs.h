/* How allocators lay out blocks, and in what pieces they can give memory back. */
#ifndef SUPERVISOR_RESIDENT_SLABS_H
#define SUPERVISOR_RESIDENT_SLABS_H

#include "process/procfs/address_space.h"

enum heap_kind {
    HEAP_KIND_NONE, /* Blocks there pin nothing that is known: glibc maps each alone, say. */
    HEAP_KIND_GLIBC,
    HEAP_KIND_JEMALLOC,
    HEAP_KIND_TCMALLOC,
    HEAP_KIND_MIMALLOC,
    HEAP_KIND_MUSL,
    HEAP_KIND_PYTHON, /* One arena. */
    HEAP_KINDS
};

struct heap_region {
    struct span span;
    enum heap_kind kind;
};

/* The room that a live block takes. */
struct slot {
    uint32_t header;
    uint32_t least_gap; /* A smaller one beside it could hold no block, so it is padding. */
    uint64_t size;      /* From the block's address on. */
    bool is_alone;      /* No other block shares its pages. */
};

static inline uint64_t slab_size_class(uint64_t size, uint64_t quantum, uint64_t per_doubling)
{
    if (size <= sizeof(uint64_t))
        return sizeof(uint64_t);
    uint64_t step = MAX(quantum, (UINT64_C(1) << (63 - __builtin_clzll(size - 1))) / per_doubling);
    return (size + step - 1) & -step;
}

static inline struct slot slot_in_slab(uint64_t size, uint64_t largest)
{
    return (struct slot){0, (uint32_t)MIN(size, largest), size, size > largest};
}

/* `quantum` is the step between the smallest size classes. */
static inline struct slot slot_of(enum heap_kind kind, uint64_t size, uint64_t quantum)
{
    switch (kind) {
    case HEAP_KIND_GLIBC:
        return (struct slot){8, 32, MAX(32, (size + 8 + 15) & -UINT64_C(16)) - 8, false};
    case HEAP_KIND_JEMALLOC:
        return slot_in_slab(slab_size_class(size, quantum, 4), 14 << 10);
    case HEAP_KIND_TCMALLOC:
        return slot_in_slab(slab_size_class(size, quantum, 8), 256 << 10);
    case HEAP_KIND_MIMALLOC:
        return slot_in_slab(slab_size_class(size, quantum, 4), 128 << 10);
    case HEAP_KIND_MUSL:
        return slot_in_slab((size + 4 + 15) & -UINT64_C(16), 128 << 10);
    case HEAP_KIND_PYTHON:
        return slot_in_slab((MAX(size, 1) + 15) & -UINT64_C(16), 512);
    default:
        return (struct slot){.size = size, .is_alone = true};
    }
}

/* The memory that stays resident for as long as a slot at this address is in use: a page of
 * glibc's, a slab of jemalloc's, a span of tcmalloc's and so on. */
struct span slab_at(const struct heap_region *region, uint64_t address, uint64_t slot_size,
                    uint64_t page_size);

/* So much of a full slab may go on its header and its odd end. musl nests groups in larger slots.
 */
static inline uint64_t slab_overhead(enum heap_kind kind, struct span slab)
{
    return (slab.end - slab.start) / (kind == HEAP_KIND_MUSL ? 4 : 32);
}

/* Of the allocator's resident pages that hold no block, how many bytes it could give back. */
uint64_t slabs_releasable(enum heap_kind kind, uint64_t idle, uint64_t heap_peak);

#endif

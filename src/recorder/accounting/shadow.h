/* Maps the address of a live block to its size and site; ledger/shadow_layout.h says how.
 *
 * It needs no lock: only the thread that holds a block touches its entry. A forked child
 * inherits the shadow along with the heap.
 */
#ifndef RECORDER_ACCOUNTING_SHADOW_H
#define RECORDER_ACCOUNTING_SHADOW_H

#include "arch.h"
#include "ledger/shadow_layout.h"
#include "recorder/support/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct shadow_branch {
    uint64_t *_Atomic leaves[SHADOW_BRANCH_LEAVES];
};

enum { SHADOW_MARKS = SHADOW_WATCHED | SHADOW_IGNORED | SHADOW_FOLLOWED };
enum { SHADOW_FILTER_SIZE = 8192, SHADOW_FILTER_SHIFT = 10 };

struct shadow {
    /* First, which saves each lookup an addition. */
    struct shadow_branch *_Atomic branches[SHADOW_ROOT_BRANCHES];
    /* Smaller blocks go to the fine planes. Zero under glibc's allocator. */
    size_t fine_below;
    /* Under sampling few blocks are here, and counting them by address spares most frees a miss. */
    bool sparse;
    /* Small blocks have outgrown the cache, under glibc's allocator, which reuses them in no order.
     * The others hand out slabs from end to end. */
    atomic_bool is_scattered;
    bool has_gaps;               /* Some of the loader's blocks are not here. */
    atomic_bool has_seen_unload; /* So a mark may be from a module that has gone. */
    _Atomic uint16_t filter[SHADOW_FILTER_SIZE];
};

extern INTERNAL struct shadow shadow;

/* What an entry says, unpacked. */
struct shadow_block {
    uint64_t size;
    uint32_t site;
    uint32_t flags; /* SHADOW_LIVE and SHADOW_MARKS; none for an unknown block. */
};

/* Of a huge block's size, this gives the lower half. */
static ALWAYS_INLINE struct shadow_block shadow_unpack(uint64_t entry)
{
    return (struct shadow_block){entry >> 32, shadow_entry_site(entry),
                                 entry & (SHADOW_LIVE | SHADOW_MARKS)};
}

/* Returns NULL if the entry's leaf does not exist. */
static ALWAYS_INLINE uint64_t *shadow_slot(uint64_t key)
{
    /* Relaxed: the pages behind these pointers were zeroed by the kernel. */
    struct shadow_branch *branch =
        atomic_load_explicit(&shadow.branches[key >> SHADOW_BRANCH_SHIFT], memory_order_relaxed);
    if (UNLIKELY(!branch))
        return NULL;
    uint64_t *leaf = atomic_load_explicit(
        &branch->leaves[(key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES], memory_order_relaxed);
    return LIKELY(leaf) ? leaf + (key >> SHADOW_GRANULE_SHIFT) % SHADOW_LEAF_ENTRIES : NULL;
}

static ALWAYS_INLINE uint64_t shadow_key(const void *block, size_t size)
{
    uintptr_t address = (uintptr_t)block;
    return size < shadow.fine_below ? shadow_fine_key(address) : shadow_coarse_key(address);
}

static ALWAYS_INLINE uint64_t shadow_entry(const void *block, uint32_t size, uint32_t site)
{
    /* One instruction can add three terms. */
    uint64_t lower = site << SHADOW_SITE_SHIFT | ((uint32_t)(uintptr_t)block & SHADOW_PLACE);
    OPAQUE(lower);
    return ((uint64_t)size << 32) + lower + SHADOW_LIVE;
}

/* For an entry that is about to be written. */
static ALWAYS_INLINE bool shadow_is_vacant(uint64_t *slot)
{
    _Static_assert(SHADOW_LIVE == 1, "a live entry is odd");
    return arch_is_even_before_write(slot);
}

enum { SHADOW_MARK_CALLER_MASK = INT32_MAX };

/* What a free leaves in an aligned block's entry: the low bits of its return address. They are
 * scrambled, so that for another pointer into the granule they come out far from any code. */
static ALWAYS_INLINE uint32_t shadow_mark(const void *block, uintptr_t pc)
{
    return (uint32_t)pc * (2 * 0x0e8b2f51U) + (uint32_t)(uintptr_t)block;
}

/* The factor is the inverse of the one above, modulo 2^32. */
static inline uint32_t shadow_mark_caller(uint32_t mark, const void *block)
{
    return (mark - (uint32_t)(uintptr_t)block) / 2 * 0x9e3779b1U & SHADOW_MARK_CALLER_MASK;
}

/* Whether the entry is this block's, ignoring the bits in `ignored`. With none, the pointer must
 * be aligned too. */
static ALWAYS_INLINE bool shadow_entry_is(uint64_t entry, const void *block, uint32_t ignored)
{
    uint32_t mask = ((1 << SHADOW_SITE_SHIFT) - 1) & ~ignored;
    uint32_t rest = (uint32_t)entry - SHADOW_LIVE;
    if (!ignored)
        return !(rest & mask & ~SHADOW_PLACE) && !((rest ^ (uintptr_t)block) % SHADOW_GRANULE);
    return (entry & mask) == (((uintptr_t)block & SHADOW_PLACE) | SHADOW_LIVE);
}

/* Returns the block's entry, or NULL; with `ignored` zero, only a plain block's. */
static ALWAYS_INLINE uint64_t *shadow_find(const void *block, uint32_t ignored)
{
    uint64_t *slot = shadow_slot(shadow_coarse_key((uintptr_t)block));
    if (LIKELY(slot && shadow_entry_is(*slot, block, ignored)))
        return slot;
    slot = shadow_slot(shadow_fine_key((uintptr_t)block));
    return slot && shadow_entry_is(*slot, block, ignored) ? slot : NULL;
}

/* Neighbours share a count, so the filter takes little of the program's cache. */
static ALWAYS_INLINE _Atomic uint16_t *shadow_filter_of(const void *block)
{
    return &shadow.filter[((uintptr_t)block >> SHADOW_FILTER_SHIFT) % SHADOW_FILTER_SIZE];
}

static ALWAYS_INLINE bool shadow_surely_lacks(const void *block)
{
    /* Relaxed: whoever hands a block to another thread orders its count too. */
    return shadow.sparse &&
           LIKELY(!atomic_load_explicit(shadow_filter_of(block), memory_order_relaxed));
}

/* Forgets every block and gives the pages back. Only shadow_put() may fill a sparse shadow. */
void shadow_reset(bool sparse, bool has_gaps);

/* For an allocator whose blocks may start less than a granule apart. */
void shadow_enable_fine_planes(void);

/* Fails for lack of memory. `replaced` gets the block whose entry this overwrote, if any. */
bool shadow_put(const void *block, struct shadow_block description, struct shadow_block *replaced);
struct shadow_block shadow_take(const void *block);
struct shadow_block shadow_peek(const void *block);

/* As shadow_take(), for the free that returns to `pc`. */
struct shadow_block shadow_release(const void *block, uintptr_t pc);

/* What frees have left at an address, by plane, or zeros. Which of two is newer is not known. */
struct shadow_marks {
    uint32_t coarse, fine;
};
struct shadow_marks shadow_marks_at(const void *block);

/* For a new block that is not entered, whose free is no second one. */
void shadow_clear_marks(const void *block);

/* The start of the block that holds this address, if that is within 4 GiB, or else zero. */
uintptr_t shadow_enclosing(const void *inside);

/* Sets SHADOW_WATCHED on a block, which is entered unbooked if it may have been missed. */
void shadow_watch(const void *block);

/* Sets SHADOW_IGNORED on the block that holds this address, if there is one. */
void shadow_ignore(const void *inside);

#endif

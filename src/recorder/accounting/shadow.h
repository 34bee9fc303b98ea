/* Maps the address of a live block to its size and site; ledger/shadow_layout.h says how.
 *
 * It needs no lock: only the thread that holds a block touches its entry. A forked child
 * inherits the shadow along with the heap. The inline functions serve plain blocks, whose heads
 * say all.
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
    struct shadow_leaf *_Atomic leaves[SHADOW_BRANCH_LEAVES];
};

enum { SHADOW_FILTER_SIZE = 8192, SHADOW_FILTER_SHIFT = 10, SHADOW_SHORTCUTS = 8192 };

struct shadow {
    /* Shortcuts to the coarse plane's leaves, by the low bits of their numbers. The first to come
     * keeps its place. A flat shadow would need terabytes of a limited address space. */
    _Atomic uint64_t shortcut_numbers[SHADOW_SHORTCUTS];
    struct shadow_leaf *_Atomic shortcuts[SHADOW_SHORTCUTS];
    struct shadow_branch *_Atomic branches[SHADOW_ROOT_BRANCHES];
    /* Smaller blocks go to the fine planes. Zero under glibc's allocator. */
    size_t fine_below;
    /* Under sampling few blocks are here, and counting them by address spares most frees a miss. */
    bool sparse;
    /* Small blocks have outgrown the cache, under glibc's allocator, which reuses them in no order.
     * The others hand out slabs from end to end. */
    bool is_scattered;
    bool may_miss_frees;         /* The allocator can drop a whole heap, and leave stale entries. */
    bool has_gaps;               /* Some of the loader's blocks are not here. */
    atomic_bool has_seen_unload; /* So a mark may be from a module that has gone. */
    _Atomic uint16_t filter[SHADOW_FILTER_SIZE];
};

extern INTERNAL struct shadow shadow;

/* Returns NULL if the leaf does not exist. */
static ALWAYS_INLINE struct shadow_leaf *shadow_leaf(uint64_t key)
{
    /* Relaxed: the pages behind these pointers were zeroed by the kernel. */
    struct shadow_branch *branch =
        atomic_load_explicit(&shadow.branches[key >> SHADOW_BRANCH_SHIFT], memory_order_relaxed);
    if (UNLIKELY(!branch))
        return NULL;
    return atomic_load_explicit(&branch->leaves[(key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES],
                                memory_order_relaxed);
}

static ALWAYS_INLINE struct shadow_leaf *shadow_coarse_leaf(const void *block)
{
    uint64_t number = (uintptr_t)block >> SHADOW_LEAF_SHIFT;
    /* Pairs with the store in add_shortcut(). */
    if (UNLIKELY(!arch_acquire_equals(&shadow.shortcut_numbers[number % SHADOW_SHORTCUTS], number)))
        return shadow_leaf(shadow_coarse_key((uintptr_t)block));
    struct shadow_leaf *leaf = RACY(shadow.shortcuts[number % SHADOW_SHORTCUTS]);
    ASSUME(leaf);
    return leaf;
}

static ALWAYS_INLINE struct shadow_leaf *shadow_fine_leaf(const void *block)
{
    return shadow_leaf(shadow_fine_key((uintptr_t)block));
}

static ALWAYS_INLINE uint32_t *shadow_small_slot(struct shadow_leaf *leaf, const void *block)
{
    return &leaf->small[shadow_index((uintptr_t)block, SHADOW_GRANULE)];
}

static ALWAYS_INLINE struct shadow_large *shadow_large_slot(struct shadow_leaf *leaf,
                                                            const void *block)
{
    return &leaf->large[shadow_index((uintptr_t)block, SHADOW_LARGE)];
}

/* Where a new block's head belongs. */
static ALWAYS_INLINE uint32_t *shadow_slot_for(struct shadow_leaf *leaf, const void *block,
                                               size_t size)
{
    return size < SHADOW_LARGE ? shadow_small_slot(leaf, block)
                               : &shadow_large_slot(leaf, block)->head;
}

/* A free looks among the small blocks first, then the fine ones, and last the large ones. So a
 * stale entry of an earlier kind would stand in for a new block at its address. */
static ALWAYS_INLINE bool shadow_may_be_stale(struct shadow_leaf *leaf, const void *block)
{
    return leaf && *shadow_small_slot(leaf, block) & SHADOW_LIVE;
}

/* The leaf for shadow_put_plain(), or NULL. */
static ALWAYS_INLINE struct shadow_leaf *shadow_plain_leaf(const void *block, size_t size)
{
    if (LIKELY(size >= shadow.fine_below))
        return shadow_coarse_leaf(block);
    return shadow.may_miss_frees && shadow_may_be_stale(shadow_coarse_leaf(block), block)
               ? NULL
               : shadow_fine_leaf(block);
}

/* Enters a block of less than 4 GiB, and returns its slot. NULL if another is there. */
static ALWAYS_INLINE uint32_t *shadow_put_plain(struct shadow_leaf *leaf, const void *block,
                                                size_t size, uint32_t head)
{
    _Static_assert(SHADOW_LIVE == 1, "a live head is odd");
    if (LIKELY(size < SHADOW_LARGE)) {
        uint32_t *slot = shadow_small_slot(leaf, block);
        if (UNLIKELY(!arch_is_even_before_write(slot)))
            return NULL;
        /* One instruction can shift by two and add. */
        uint32_t size_and_place = (uint32_t)size * 4 + (uint32_t)(uintptr_t)block / 8 % 4;
        OPAQUE(size_and_place);
        *slot = head + size_and_place * 4;
        return slot;
    }
    if (UNLIKELY(shadow.may_miss_frees) &&
        (shadow_may_be_stale(leaf, block) || shadow_may_be_stale(shadow_fine_leaf(block), block)))
        return NULL;
    struct shadow_large *slot = shadow_large_slot(leaf, block);
    if (UNLIKELY(!arch_is_even_before_write(&slot->head)))
        return NULL;
    slot->size = (uint32_t)size;
    /* Another process may be reading. */
    atomic_signal_fence(memory_order_release);
    slot->head = head + shadow_place_bits((uintptr_t)block, SHADOW_LARGE);
    return &slot->head;
}

struct shadow_plain {
    uint32_t *slot; /* NULL if the pointer is no plain block's. */
    uint32_t site, size;
    bool is_absent; /* It is surely no other block's either. */
};

static ALWAYS_INLINE bool shadow_head_is_plain(uint32_t head, const void *block, uint32_t granule)
{
    return !((((head - SHADOW_LIVE) * 2) ^ (uintptr_t)block) & (granule - 1));
}

static ALWAYS_INLINE struct shadow_plain shadow_small_plain(uint32_t *slot)
{
    return (struct shadow_plain){slot, *slot >> SHADOW_SITE_SHIFT, .size = shadow_head_size(*slot)};
}

/* Of two marks at an address, the small one must be the newer. */
static ALWAYS_INLINE void shadow_clear_older_mark(uint32_t *small)
{
    if (*small && !(*small & SHADOW_LIVE))
        *small = 0;
}

/* For a block that is being freed. */
static ALWAYS_INLINE struct shadow_plain shadow_find_plain(const void *block)
{
    if (UNLIKELY((uintptr_t)block % sizeof(uint64_t)))
        return (struct shadow_plain){0};
    struct shadow_leaf *leaf = shadow_coarse_leaf(block), *fine;
    if (LIKELY(leaf &&
               shadow_head_is_plain(*shadow_small_slot(leaf, block), block, SHADOW_GRANULE)))
        return shadow_small_plain(shadow_small_slot(leaf, block));
    /* Read afresh, so that the usual case keeps nothing. */
    atomic_signal_fence(memory_order_acquire);
    uint32_t heads = leaf ? *shadow_small_slot(leaf, block) : 0;
    if (shadow.fine_below && (fine = shadow_fine_leaf(block))) {
        if (shadow_head_is_plain(*shadow_small_slot(fine, block), block, SHADOW_GRANULE))
            return shadow_small_plain(shadow_small_slot(fine, block));
        heads |= *shadow_small_slot(fine, block);
    }
    struct shadow_large *large = leaf ? shadow_large_slot(leaf, block) : NULL;
    uint32_t head = large ? large->head : 0;
    if (UNLIKELY(!large || !shadow_head_is_plain(head, block, SHADOW_LARGE)))
        return (struct shadow_plain){.is_absent = !((heads | head) & SHADOW_LIVE)};
    shadow_clear_older_mark(shadow_small_slot(leaf, block));
    return (struct shadow_plain){&large->head, head >> SHADOW_SITE_SHIFT, .size = large->size};
}

enum { SHADOW_MARK_CALLER_MASK = INT32_MAX };

/* What a free leaves in an aligned block's head: the low bits of its return address. They are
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

/* Neighbours share a count, so the filter takes little of the program's cache. */
static ALWAYS_INLINE _Atomic uint16_t *shadow_filter_of(const void *block)
{
    return &shadow.filter[((uintptr_t)block >> SHADOW_FILTER_SHIFT) % SHADOW_FILTER_SIZE];
}

/* For a sparse shadow. */
static ALWAYS_INLINE bool shadow_filter_lacks(const void *block)
{
    /* Relaxed: whoever hands a block to another thread orders its count too. */
    return LIKELY(!atomic_load_explicit(shadow_filter_of(block), memory_order_relaxed));
}

static ALWAYS_INLINE bool shadow_surely_lacks(const void *block)
{
    return shadow.sparse && shadow_filter_lacks(block);
}

/* Call before any other. */
void shadow_init(void);

/* Forgets every block and gives the pages back. Only shadow_put() may fill a sparse shadow. */
void shadow_reset(bool sparse, bool has_gaps);

/* For an allocator whose blocks may start less than a granule apart. */
void shadow_enable_fine_planes(void);

/* The same, for one that may also free blocks unseen, as mi_heap_destroy() does. */
void shadow_note_other_allocator(void);

/* Fails for lack of memory. `replaced` gets the block whose entry this overwrote, if any. */
bool shadow_put(const void *block, struct shadow_block description, struct shadow_block *replaced);
struct shadow_block shadow_take(const void *block);
struct shadow_block shadow_peek(const void *block);

/* As shadow_take(), for the free that returns to `pc`. */
struct shadow_block shadow_release(const void *block, uintptr_t pc);

/* What frees have left at an address, or zeros. Whether the fine one is newer is not known. */
struct shadow_marks {
    uint32_t small, large, fine;
};
struct shadow_marks shadow_marks_at(const void *block);

/* For a new block that is not entered, whose free is no second one. */
void shadow_clear_marks(const void *block);

/* The start of the block that holds this address, if that is within 4 GiB, or else zero. */
uintptr_t shadow_enclosing(const void *inside);

/* Sets SHADOW_WATCHED on a block, which is entered unbooked if it may have been missed. */
void shadow_watch(const void *block);

/* Sets SHADOW_IGNORED on a block, if it is here. */
void shadow_ignore(const void *block);

/* Visits every block, in no order. Fails once the visitor does. */
typedef bool shadow_visitor(uintptr_t start, struct shadow_block block, void *context);
bool shadow_visit(shadow_visitor *visit, void *context);

#endif

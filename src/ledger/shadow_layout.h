/* The layout of the shadow, which maps the address of a live block to its size and site.
 *
 * It lies in the recorded process's private memory, where only the pages that are written cost
 * anything. A small block has four bytes for its granule of 32, in which at most one of glibc's
 * blocks starts. A large block has eight bytes for its granule of 512. Other allocators pack tiny
 * blocks closer, so those go to one of four fine planes, picked by their place in the granule. A
 * key is an address with its plane on top, and leads through two levels of pointers to a leaf.
 */
#ifndef LEDGER_SHADOW_LAYOUT_H
#define LEDGER_SHADOW_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SHADOW_GRANULE = 32,
    SHADOW_LARGE = 512, /* The least size of a large block, and its granule. */
    SHADOW_LEAF_SHIFT = 21,
    SHADOW_BRANCH_SHIFT = 36,
    SHADOW_PLANE_SHIFT = 48,
    SHADOW_PLANES = 5,
    SHADOW_LEAF_SPAN = 1 << SHADOW_LEAF_SHIFT,
    SHADOW_LEAF_ENTRIES = SHADOW_LEAF_SPAN / SHADOW_GRANULE,
    SHADOW_LEAF_LARGE_ENTRIES = SHADOW_LEAF_SPAN / SHADOW_LARGE,
    SHADOW_BRANCH_LEAVES = 1 << (SHADOW_BRANCH_SHIFT - SHADOW_LEAF_SHIFT),
    SHADOW_PLANE_BRANCHES = 1 << (SHADOW_PLANE_SHIFT - SHADOW_BRANCH_SHIFT),
    SHADOW_ROOT_BRANCHES = SHADOW_PLANES * SHADOW_PLANE_BRANCHES,
};

struct shadow_large {
    _Alignas(8) uint32_t head;
    uint32_t size; /* Its lower half. */
};

struct shadow_leaf {
    uint32_t small[SHADOW_LEAF_ENTRIES]; /* Heads. */
    struct shadow_large large[SHADOW_LEAF_LARGE_ENTRIES];
    /* By the small granule, for the rare heads that say so: site << 7 | flags. */
    uint32_t extras[SHADOW_LEAF_ENTRIES];
};

/* A block's flags. */
enum {
    SHADOW_LIVE = 1 << 0,
    SHADOW_FOLLOWED = 1 << 1, /* It is in the sample of lifetimes and resizes. */
    SHADOW_WATCHED = 1 << 2,  /* It is a link_map: its module goes when it does. */
    SHADOW_IGNORED = 1 << 3,  /* The program has said that it is no leak. */
    SHADOW_EXTRA_SITE_SHIFT = 7,
    SHADOW_MAX_SITE = (1 << (32 - SHADOW_EXTRA_SITE_SHIFT)) - 1,
};

/* A live block's head holds, from the lowest bit up: SHADOW_LIVE, SHADOW_SPECIAL, its place in the
 * granule in steps of eight bytes, its size if it is small, and its site. Any other head lacks
 * SHADOW_LIVE, but need not be zero.
 *
 * A special block is only followed, unless SHADOW_HAS_EXTRA is set. The upper half of its size then
 * stands in place of the site. */
enum {
    SHADOW_SPECIAL = 1 << 1,
    SHADOW_SIZE_SHIFT = 4,
    SHADOW_SITE_SHIFT = 13,
    SHADOW_PLAIN_SITES = 1 << (32 - SHADOW_SITE_SHIFT),
};

#define SHADOW_HAS_EXTRA (UINT32_C(1) << 31)

/* What an entry says, unpacked. */
struct shadow_block {
    uint64_t size;
    uint32_t site;
    uint32_t flags; /* None for an unknown block. */
};

static inline uint64_t shadow_coarse_key(uint64_t address)
{
    return address & ((UINT64_C(1) << SHADOW_PLANE_SHIFT) - 1);
}

static inline uint64_t shadow_fine_key(uint64_t address)
{
    return shadow_coarse_key(address) | (1 + address % SHADOW_GRANULE / 8) << SHADOW_PLANE_SHIFT;
}

/* `granule` is SHADOW_GRANULE or SHADOW_LARGE. */
static inline uint64_t shadow_index(uint64_t address, uint32_t granule)
{
    return address / granule % (SHADOW_LEAF_SPAN / granule);
}

/* A plain block's head, but for its place and size. */
static inline uint32_t shadow_head_of_site(uint32_t site)
{
    return site << SHADOW_SITE_SHIFT | SHADOW_LIVE;
}

static inline uint32_t shadow_place_bits(uint64_t address, uint32_t granule)
{
    return ((uint32_t)address & (granule - 8)) / 2;
}

/* How far into its granule a head's block starts. */
static inline uint32_t shadow_head_place(uint32_t head, uint32_t granule)
{
    return head * 2 & (granule - 8);
}

static inline uint32_t shadow_head_size(uint32_t head)
{
    return (head >> SHADOW_SIZE_SHIFT) % SHADOW_LARGE;
}

static inline bool shadow_has_extra(uint32_t head)
{
    return head & SHADOW_SPECIAL && head & SHADOW_HAS_EXTRA;
}

/* For a live head, with the size that its entry gives, and its extra word if it has one. */
static inline struct shadow_block shadow_unpack(uint32_t head, uint32_t size, uint32_t extra)
{
    _Static_assert((int)SHADOW_SPECIAL == SHADOW_FOLLOWED, "the one can stand for the other");
    if (!shadow_has_extra(head))
        return (struct shadow_block){size, head >> SHADOW_SITE_SHIFT,
                                     head & (SHADOW_LIVE | SHADOW_FOLLOWED)};
    uint64_t upper_half = (head - SHADOW_HAS_EXTRA) >> SHADOW_SITE_SHIFT;
    return (struct shadow_block){upper_half << 32 | size, extra >> SHADOW_EXTRA_SITE_SHIFT,
                                 extra % (1 << SHADOW_EXTRA_SITE_SHIFT) | SHADOW_LIVE};
}

#endif

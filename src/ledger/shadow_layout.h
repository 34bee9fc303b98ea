/* The layout of the shadow, which maps the address of a live block to its size and site.
 *
 * It lies in the recorded process's private memory. An entry of eight bytes stands for a granule
 * of 32, in which at most one of glibc's blocks starts. Other allocators pack small blocks closer,
 * so those go to one of four fine planes, picked by their place in the granule. A key is an
 * address with its plane on top, and leads through two levels of pointers to a leaf of entries.
 */
#ifndef LEDGER_SHADOW_LAYOUT_H
#define LEDGER_SHADOW_LAYOUT_H

#include <stdint.h>

enum {
    SHADOW_GRANULE_SHIFT = 5,
    SHADOW_LEAF_SHIFT = 22,
    SHADOW_BRANCH_SHIFT = 36,
    SHADOW_PLANE_SHIFT = 48,
    SHADOW_GRANULE = 1 << SHADOW_GRANULE_SHIFT,
    SHADOW_PLANES = 5,
    SHADOW_LEAF_ENTRIES = 1 << (SHADOW_LEAF_SHIFT - SHADOW_GRANULE_SHIFT),
    SHADOW_BRANCH_LEAVES = 1 << (SHADOW_BRANCH_SHIFT - SHADOW_LEAF_SHIFT),
    SHADOW_ROOT_BRANCHES = SHADOW_PLANES << (SHADOW_PLANE_SHIFT - SHADOW_BRANCH_SHIFT),
};

/* A live block's entry is size << 32 | site << 7 | these bits. Any other lacks SHADOW_LIVE, but
 * need not be zero. */
enum {
    SHADOW_LIVE = 1 << 0,
    SHADOW_WATCHED = 1 << 1,  /* The block is a link_map: its module goes when it does. */
    SHADOW_HUGE = 1 << 2,     /* The size's upper half is in the upper half of the next entry. */
    SHADOW_PLACE = 3 << 3,    /* The same bits of the block's address. */
    SHADOW_IGNORED = 1 << 5,  /* The program has said that it is no leak. */
    SHADOW_FOLLOWED = 1 << 6, /* It is in the sample of lifetimes and resizes. */
    SHADOW_SITE_SHIFT = 7,
    SHADOW_MAX_SITE = (1 << (32 - SHADOW_SITE_SHIFT)) - 1,
};

static inline uint64_t shadow_coarse_key(uint64_t address)
{
    return address & ((UINT64_C(1) << SHADOW_PLANE_SHIFT) - 1);
}

static inline uint64_t shadow_fine_key(uint64_t address)
{
    return shadow_coarse_key(address) | (1 + (address & SHADOW_PLACE) / 8) << SHADOW_PLANE_SHIFT;
}

static inline uint32_t shadow_entry_site(uint64_t entry)
{
    return (uint32_t)entry >> SHADOW_SITE_SHIFT;
}

#endif

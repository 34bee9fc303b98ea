/* Shares a heap's pinned and untouched bytes out among sites.
 *
 * It is a function of the live blocks, in order of address, and of which pages are present. It
 * reads nothing itself, and keeps no more blocks than lie in one slab. A block without a site
 * pins, but is in no row.
 */
#ifndef SUPERVISOR_RESIDENT_PAGE_SHARES_H
#define SUPERVISOR_RESIDENT_PAGE_SHARES_H

#include "formats/ledger/shadow_reader.h"
#include "profile/profile.h"
#include "supervisor/resident/slabs.h"

enum presence { PRESENCE_UNTOUCHED, PRESENCE_RESIDENT, PRESENCE_SWAPPED };

struct presence_run {
    enum presence presence;
    uint64_t end;
};

struct page_shares {
    /* The caller sets these. `run_at` is asked about ever higher addresses. */
    struct presence_run (*run_at)(void *context, uint64_t address);
    void *context;
    uint64_t page_size;
    uint64_t sample_interval; /* If the blocks are a sample, which says nothing of pinning. */

    uint64_t pinned, untouched;
    uint64_t idle[HEAP_KINDS]; /* Resident bytes in no live block's slab. */
    GArray *wastes;            /* struct waste, in no order. */

    GHashTable *rows; /* By site: its index there, plus one. */
    struct heap_region region;
    uint64_t quantum;
    uint64_t cursor; /* All below it is accounted for. */
    struct presence_run run;
    struct span slab; /* The one that the last block ends in. */
    uint64_t unused, least_gap;
    struct slab_holder *holders;
    size_t holder_count, holder_room;
};

void page_shares_init(struct page_shares *shares);
void page_shares_deinit(struct page_shares *shares);

/* Regions come in order of address, each with the blocks that start in it. Blocks that overlap, as
 * they may in a heap that is changing, count once. */
void page_shares_begin_region(struct page_shares *shares, struct heap_region region);
void page_shares_add(struct page_shares *shares, const struct live_block *blocks, size_t count);
void page_shares_end_region(struct page_shares *shares);

#endif

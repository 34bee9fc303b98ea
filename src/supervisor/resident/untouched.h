/* Finds how much of a running process's live heap is not resident, from the gaps among its pages
 * and the recorder's shadow around them.
 *
 * The work is bounded, so on a heap with very many gaps the result is too low.
 */
#ifndef SUPERVISOR_RESIDENT_UNTOUCHED_H
#define SUPERVISOR_RESIDENT_UNTOUCHED_H

#include "supervisor/resident/page_window.h"

struct untouched {
    struct page_window *pages;
    uint64_t branches;  /* Where the shadow's root is. */
    uint32_t site_base; /* As in the ledger's image. */
    uint64_t reach;
    uint64_t bytes, blocks_seen;
    uint32_t reads_left;
    uint64_t searched; /* `latest` is the last block that starts below this. */
    struct span latest;
    bool latest_is_own;
};

struct untouched untouched_start(struct page_window *pages, uint64_t branches, uint32_t site_base);

/* Takes anonymous areas in order of address, and looks for a block's start at most `reach` below
 * each gap. False if it surely saw no live block. */
bool untouched_add(struct untouched *untouched, const struct smaps_area *area, uint64_t reach);

/* The most of an area that its live blocks can take, if glibc mapped each of them alone.
 * `earlier` is the last block that starts below it: madvise splits a block into several areas. */
uint64_t untouched_room_of_blocks(const struct untouched *untouched, struct span area,
                                  struct span earlier);

#endif

/* Lists a running process's live blocks in order of address, from its shadow, a few at a time. */
#ifndef SUPERVISOR_RESIDENT_SHADOW_WALK_H
#define SUPERVISOR_RESIDENT_SHADOW_WALK_H

#include "formats/ledger/file.h"
#include "supervisor/resident/page_shares.h"

struct shadow_walk *shadow_walk_create(const struct address_space *space,
                                       const struct image *image);
void shadow_walk_destroy(struct shadow_walk *walk);

/* Adds the blocks that start in the span, whose bounds are whole pages. */
void shadow_walk_span(struct shadow_walk *walk, struct span span, struct page_shares *shares);

#endif

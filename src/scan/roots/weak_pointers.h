/* Looks for what may be a pointer although it is no aligned address: one with a tag in its top
 * bits, or one at any other offset, as in a packed struct.
 *
 * Other data looks like these more often than like plain pointers, and a chance match would hide a
 * leak, so fewer addresses count than for block_table_find().
 */
#ifndef SCAN_ROOTS_WEAK_POINTERS_H
#define SCAN_ROOTS_WEAK_POINTERS_H

#include "scan/block_table.h"
#include "scan/graph/graph.h"

/* How far past its end a copy must be readable. */
enum { WEAK_POINTERS_SLACK = 80 };

/* Tells most bytes from a pointer by what would be its bits 32 to 47. */
struct weak_filter {
    const struct block_table *blocks;
    uint64_t address_mask; /* The bits that are no tag. */
    struct {
        uint16_t first, count;
    } ranges[2];     /* Of those bits, in the blocks above 4 GiB. */
    struct span low; /* The blocks below. */
};

void weak_filter_init(struct weak_filter *filter, const struct block_table *blocks);

/* Adds a weak edge for each such pointer in a copy of `span`, which starts at a word. If the span
 * is no root, only what lies inside a block counts. */
void weak_pointers_link(const struct weak_filter *filter, struct graph *graph, const void *copy,
                        struct span span, bool is_root);

/* Likewise for one word of a root. */
void weak_pointers_link_value(const struct weak_filter *filter, struct graph *graph,
                              uint64_t value);

#endif

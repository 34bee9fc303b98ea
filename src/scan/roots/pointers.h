/* Looks for pointers to blocks in a held process's memory. Every aligned word may be one.
 * Whatever is searched also gives the graph its weak edges, as a root's. */
#ifndef SCAN_ROOTS_POINTERS_H
#define SCAN_ROOTS_POINTERS_H

#include "scan/roots/weak_pointers.h"

enum {
    POINTERS_WINDOW_SIZE = 128 << 10, /* What is read at once, which stays in the cache. */
    POINTERS_WIDEST_GAP = 4 << 10,    /* Reading this much in vain is cheaper than another call. */
};

struct pointers {
    const struct address_space *space;
    const struct block_table *blocks;
    struct graph *graph;
    uint64_t *window;
    struct weak_filter weak;
};

typedef void pointer_visitor(void *context, uint64_t where, uint64_t value, uint32_t block);

void pointers_init(struct pointers *pointers, const struct address_space *space,
                   const struct block_table *blocks, struct graph *graph);
void pointers_deinit(struct pointers *pointers);

/* For g_free(). */
uint64_t *pointers_window_create(void);

/* Reads the start of `rest` into a window, and returns what it got. That reaches a word into the
 * next window, since an unaligned pointer may lie across the two. */
struct span pointers_window_read(const struct address_space *space, struct span rest,
                                 uint64_t *window);

/* Adds an edge for each pointer in the span, or for the one value. */
void pointers_link(struct pointers *pointers, struct span span);
void pointers_link_value(struct pointers *pointers, uint64_t value);

/* Likewise, for the parts of the span that are in no block. */
void pointers_link_between_blocks(struct pointers *pointers, struct span span);

/* Hands over the parts of a span that no block covers. Some may be empty. */
void pointers_visit_between_blocks(struct pointers *pointers, struct span span,
                                   void (*visit)(struct pointers *, struct span));

void pointers_visit(struct pointers *pointers, struct span span, pointer_visitor *visit,
                    void *context);

#endif

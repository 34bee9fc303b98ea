/* Finds a stack by its caller and frame, and a site by its stack and kind.
 *
 * Any thread may find; one that adds holds the process's lock. Nothing is ever moved or removed.
 *
 * Each stack has a cell. Stacks that were new together lie in one run of cells, so a program that
 * repeats itself reads them in order, where a hash table would miss the cache at every frame. A
 * cell holds the key of its first child, which is the next cell, or a site whose id it holds too.
 * Other children are branches, in a binary tree that divides on their keys' hashed bits.
 */
#ifndef RECORDER_ACCOUNTING_SITE_TREE_H
#define RECORDER_ACCOUNTING_SITE_TREE_H

#include "recorder/support/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Is set in a site's key. A stack's key is its frame's id. */
#define SITE_KEY_BIT (UINT32_C(1) << 31)

enum { SITE_FIRST_SEGMENT = 9, SITE_SEGMENTS = 32, SITE_CELLS_PER_LINE = 8 };

struct site_children {
    _Alignas(uint64_t) uint32_t first_key; /* Zero if all the children are branches. */
    uint32_t link;                         /* The first child's id if that is a site, or else the
                                              place of the top branch, or zero. */
};

struct site_cell {
    _Atomic struct site_children children;
};

struct site_branch {
    uint32_t key, id;
    _Atomic uint32_t siblings[2];
    struct site_cell run[]; /* Only a stack has one. */
};

enum { SITE_CELLS_PER_BRANCH = sizeof(struct site_branch) / sizeof(struct site_cell) };

/* A place counts cells. The empty stack's is zero. Each segment is twice as long as the last. */
struct site_tree {
    struct site_cell *segments[SITE_SEGMENTS];
    uint32_t used, ready; /* Places. */
};

/* Of a site, only the id is set. Zero is none. */
struct site_node {
    uint32_t id, place;
    struct site_cell *cell;
};

static ALWAYS_INLINE unsigned site_tree_segment(uint32_t place)
{
    return 31 - __builtin_clz(place + (1U << SITE_FIRST_SEGMENT));
}

static ALWAYS_INLINE struct site_cell *site_tree_cell(const struct site_tree *tree, uint32_t place)
{
    unsigned segment = site_tree_segment(place);
    return &tree->segments[segment][place + (1U << SITE_FIRST_SEGMENT) - (1U << segment)];
}

static ALWAYS_INLINE uint32_t site_tree_hash(uint32_t key)
{
    return key * 0x9e3779b1U;
}

static ALWAYS_INLINE struct site_node site_tree_next(struct site_node stack)
{
    return (struct site_node){stack.id + 1, stack.place + 1, stack.cell + 1};
}

/* The acquires pair with the releases of adding. */
static ALWAYS_INLINE struct site_node site_tree_find(const struct site_tree *tree,
                                                     struct site_node parent, uint32_t key)
{
    struct site_children children =
        atomic_load_explicit(&parent.cell->children, memory_order_acquire);
    if (LIKELY(children.first_key == key))
        return key & SITE_KEY_BIT ? (struct site_node){.id = children.link}
                                  : site_tree_next(parent);
    uint32_t place = children.first_key & SITE_KEY_BIT ? 0 : children.link;
    for (uint32_t path = site_tree_hash(key); place; path <<= 1) {
        struct site_branch *branch = (struct site_branch *)site_tree_cell(tree, place);
        PREFETCH_AHEAD(branch->run, SITE_CELLS_PER_LINE - SITE_CELLS_PER_BRANCH, false);
        if (branch->key == key)
            return (struct site_node){branch->id, place + SITE_CELLS_PER_BRANCH, branch->run};
        place = atomic_load_explicit(&branch->siblings[path >> 31], memory_order_acquire);
    }
    return (struct site_node){0};
}

bool site_tree_grow(struct site_tree *tree);

/* Call before each addition. The first call makes the empty stack. */
static ALWAYS_INLINE bool site_tree_make_room(struct site_tree *tree)
{
    /* An addition takes at most two branches and a cell, and no run may reach a segment's end. */
    return LIKELY(tree->ready - tree->used > 2 * SITE_CELLS_PER_BRANCH + 1) || site_tree_grow(tree);
}

struct site_node site_tree_add_branch(struct site_tree *tree, struct site_cell *parent,
                                      uint32_t key, uint32_t id);

/* Stacks' ids must count up from one. */
static ALWAYS_INLINE struct site_node site_tree_add(struct site_tree *tree, struct site_node parent,
                                                    uint32_t key, uint32_t id)
{
    struct site_children children =
        atomic_load_explicit(&parent.cell->children, memory_order_relaxed);
    bool is_site = key & SITE_KEY_BIT;
    if (children.first_key || children.link || (!is_site && parent.place + 1 != tree->used))
        return site_tree_add_branch(tree, parent.cell, key, id);
    children = (struct site_children){key, is_site ? id : 0};
    atomic_store_explicit(&parent.cell->children, children, memory_order_release);
    if (is_site)
        return (struct site_node){.id = id};
    tree->used++;
    PREFETCH_AHEAD(parent.cell, 2 * SITE_CELLS_PER_LINE, true);
    return site_tree_next(parent);
}

void site_tree_deinit(struct site_tree *tree);

#endif

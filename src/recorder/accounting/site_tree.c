#include "recorder/accounting/site_tree.h"

#include "recorder/support/memory.h"

/* So many cells are faulted in by one call, in the segments that are as long. */
enum { CELLS_PER_FILL = 1 << 13 };

static size_t segment_size(unsigned segment)
{
    return sizeof(struct site_cell) << segment;
}

bool site_tree_grow(struct site_tree *tree)
{
    unsigned segment = site_tree_segment(tree->ready);
    if (!tree->segments[segment]) {
        /* The last segment's end would be no place. */
        if (segment == SITE_SEGMENTS - 1 ||
            !(tree->segments[segment] = memory_create(segment_size(segment))))
            return false;
        tree->used = tree->ready ? tree->ready : 1;
    }
    if (1U << segment < CELLS_PER_FILL) {
        tree->ready += 1U << segment;
        return true;
    }
    memory_prefault(site_tree_cell(tree, tree->ready), CELLS_PER_FILL * sizeof(struct site_cell));
    tree->ready += CELLS_PER_FILL;
    return true;
}

/* Returns its place. Nothing links to it yet. */
static uint32_t new_branch(struct site_tree *tree, uint32_t key, uint32_t id)
{
    uint32_t place = tree->used;
    struct site_branch *branch = (struct site_branch *)site_tree_cell(tree, place);
    branch->key = key;
    branch->id = id;
    tree->used += SITE_CELLS_PER_BRANCH + !(key & SITE_KEY_BIT);
    return place;
}

static void hang_under(struct site_tree *tree, uint32_t top, uint32_t key, uint32_t place)
{
    _Atomic uint32_t *link = NULL;
    for (uint32_t path = site_tree_hash(key); top; path <<= 1) {
        link = &((struct site_branch *)site_tree_cell(tree, top))->siblings[path >> 31];
        top = atomic_load_explicit(link, memory_order_relaxed);
    }
    atomic_store_explicit(link, place, memory_order_release);
}

struct site_node site_tree_add_branch(struct site_tree *tree, struct site_cell *parent,
                                      uint32_t key, uint32_t id)
{
    struct site_children children = atomic_load_explicit(&parent->children, memory_order_relaxed);
    if (children.first_key & SITE_KEY_BIT)
        children = (struct site_children){0, new_branch(tree, children.first_key, children.link)};
    uint32_t place = new_branch(tree, key, id);
    if (children.link)
        hang_under(tree, children.link, key, place);
    else
        children.link = place;
    atomic_store_explicit(&parent->children, children, memory_order_release);
    place += SITE_CELLS_PER_BRANCH;
    return (struct site_node){id, place, site_tree_cell(tree, place)};
}

void site_tree_deinit(struct site_tree *tree)
{
    for (unsigned segment = 0; segment < SITE_SEGMENTS; segment++)
        memory_destroy(tree->segments[segment], segment_size(segment));
}

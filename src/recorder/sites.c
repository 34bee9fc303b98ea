#include "recorder/sites.h"

#include "recorder/compiler.h"
#include "recorder/frames.h"
#include "recorder/memory.h"

#include <string.h>

/* Tells a site's key and link from a stack's, which are a frame's id and a stack's. */
#define SITE_BIT (UINT32_C(1) << 31)

enum { FIRST_SEGMENT = 8, NODES_PER_FILL = 1 << 12, NODES_PER_LINE = 4 };

static unsigned segment_of(uint32_t id)
{
    return 31 - __builtin_clz(id + (1U << FIRST_SEGMENT));
}

static size_t segment_size(unsigned segment)
{
    return sizeof(struct site_node) << segment;
}

static ALWAYS_INLINE struct site_node *node_in(const struct site_nodes *nodes, uint32_t id)
{
    unsigned segment = segment_of(id);
    return &nodes->segments[segment][id + (1U << FIRST_SEGMENT) - (1U << segment)];
}

static ALWAYS_INLINE struct site_node *node_at(const struct sites *sites, uint32_t link)
{
    return node_in(link & SITE_BIT ? &sites->of_sites : &sites->of_stacks, link & ~SITE_BIT);
}

/* A node that was found, or else the place for a link to it. */
struct child {
    struct site_node *node;
    uint32_t link;
    _Atomic uint32_t *place;
};

static ALWAYS_INLINE struct child find_child(const struct sites *sites, struct site_node *parent,
                                             uint32_t key)
{
    _Atomic uint32_t *place = &parent->children;
    for (uint32_t path = key * 0x9e3779b1U;; path <<= 1) {
        /* Pairs with the release in intern_child(). */
        uint32_t link = atomic_load_explicit(place, memory_order_acquire);
        if (!link)
            return (struct child){.place = place};
        struct site_node *node = node_at(sites, link);
        PREFETCH_AHEAD(node, NODES_PER_LINE, false);
        if (node->key == key)
            return (struct child){.node = node, .link = link};
        place = &node->siblings[path >> 31];
    }
}

static COLD bool add_segment(struct site_nodes *nodes, struct image *image, unsigned segment)
{
    nodes->segments[segment] = memory_create(segment_size(segment));
    if (!nodes->segments[segment])
        image_note_loss(image, LEDGER_LOSS_NO_MEMORY);
    return nodes->segments[segment];
}

static ALWAYS_INLINE bool make_room(struct site_nodes *nodes, struct image *image, uint32_t id)
{
    return LIKELY(nodes->segments[segment_of(id)]) || add_segment(nodes, image, segment_of(id));
}

/* Spares the nodes to come their page faults and cache misses. */
static ALWAYS_INLINE void prepare_after(struct site_node *node, uint32_t id)
{
    if ((id + (1U << FIRST_SEGMENT)) % NODES_PER_FILL == 0)
        memory_prefault(node, NODES_PER_FILL * sizeof *node);
    PREFETCH_AHEAD(node, 2 * NODES_PER_LINE, true);
}

static ALWAYS_INLINE struct child intern_child(struct sites *sites, struct image *image,
                                               struct site_node *parent, uint32_t key,
                                               enum ledger_table_kind table, const void *entry)
{
    struct child child = find_child(sites, parent, key);
    if (child.link)
        return child;
    bool is_site = table == LEDGER_SITES;
    struct site_nodes *nodes = is_site ? &sites->of_sites : &sites->of_stacks;
    if (!make_room(nodes, image, image->tables[table].count + 1))
        return child;
    uint32_t id = image_append(image, table, entry);
    if (!id)
        return child;
    child.link = is_site ? id | SITE_BIT : id;
    child.node = node_in(nodes, id);
    prepare_after(child.node, id);
    child.node->key = key;
    atomic_store_explicit(child.place, child.link, memory_order_release);
    return child;
}

static ALWAYS_INLINE bool name_stacks(struct sites *sites, struct image *image, struct trail *trail,
                                      bool may_add)
{
    struct trail_frame *caller = &trail->frames[trail->interned_depth];
    const struct trail_frame *leaf = trail_leaf(trail);
    struct child stack = {node_in(&sites->of_stacks, caller->stack), caller->stack, NULL};
    for (; caller != leaf && caller[1].frame != FRAME_LOST; caller++) {
        struct ledger_stack entry = {stack.link, caller[1].frame};
        if (entry.frame) {
            stack = may_add
                        ? intern_child(sites, image, stack.node, entry.frame, LEDGER_STACKS, &entry)
                        : find_child(sites, stack.node, entry.frame);
            if (!stack.link)
                break;
        }
        caller[1].stack = stack.link;
    }
    trail->interned_depth = caller - trail->frames;
    /* The stacks that came next when this one was new are likely to come next again. */
    if (!may_add && stack.link) {
        PREFETCH_AHEAD(stack.node, 2 * NODES_PER_LINE, false);
        PREFETCH_AHEAD(stack.node, 3 * NODES_PER_LINE, false);
    }
    return caller == leaf;
}

static uint32_t key_of(struct ledger_site site)
{
    return SITE_BIT | (uint32_t)site.thread_name << 16 | site.call;
}

bool sites_find_stacks(struct sites *sites, struct trail *trail)
{
    return name_stacks(sites, NULL, trail, false);
}

uint32_t sites_find(const struct sites *sites, struct ledger_site site)
{
    return find_child(sites, node_in(&sites->of_stacks, site.stack), key_of(site)).link & ~SITE_BIT;
}

bool sites_intern_stacks(struct sites *sites, struct image *image, struct trail *trail)
{
    return name_stacks(sites, image, trail, true);
}

uint16_t sites_intern_name(struct sites *sites, struct image *image,
                           const struct ledger_thread_name *name)
{
    uint64_t halves[2];
    memcpy(halves, name->text, sizeof halves);
    uint64_t key = hash_mix(hash_mix(halves[0]) ^ halves[1]) << 2 | name->is_main << 1 | 1;
    /* A name for each request would otherwise multiply the sites without end. */
    if (sites->name_ids.count == LEDGER_MAX_THREAD_NAMES)
        return map_get(&sites->name_ids, key);
    return image_intern(image, &sites->name_ids, key, LEDGER_THREAD_NAMES, name);
}

uint32_t sites_intern(struct sites *sites, struct image *image, struct ledger_site site)
{
    /* The first site makes the root. */
    if (!make_room(&sites->of_stacks, image, site.stack))
        return 0;
    struct site_node *stack = node_in(&sites->of_stacks, site.stack);
    return intern_child(sites, image, stack, key_of(site), LEDGER_SITES, &site).link & ~SITE_BIT;
}

enum ledger_call sites_call_of(const struct sites *sites, uint32_t site)
{
    return (uint16_t)node_in(&sites->of_sites, site)->key;
}

void sites_deinit(struct sites *sites)
{
    for (unsigned segment = 0; segment < SITE_SEGMENTS; segment++) {
        memory_destroy(sites->of_stacks.segments[segment], segment_size(segment));
        memory_destroy(sites->of_sites.segments[segment], segment_size(segment));
    }
    map_deinit(&sites->name_ids);
}

#include "recorder/sites.h"

#include "recorder/compiler.h"
#include "recorder/memory.h"

#include <string.h>

/* Tells a site's key and link from a stack's, which are a frame's id and a stack's. */
#define SITE_BIT (UINT32_C(1) << 31)

enum { FIRST_SEGMENT = 8, NODES_PER_FILL = 1 << 12, NODES_AHEAD = 8 };

static unsigned segment_of(uint32_t id)
{
    return 31 - __builtin_clz(id + (1U << FIRST_SEGMENT));
}

static size_t segment_size(unsigned segment)
{
    return sizeof(struct site_node) << segment;
}

static ALWAYS_INLINE struct site_node *node_at(const struct sites *sites, uint32_t link)
{
    const struct site_nodes *nodes = link & SITE_BIT ? &sites->of_sites : &sites->of_stacks;
    uint32_t id = link & ~SITE_BIT;
    unsigned segment = segment_of(id);
    return &nodes->segments[segment][id + (1U << FIRST_SEGMENT) - (1U << segment)];
}

/* Returns the link to the stack's child with this key, or zero and the place for one. */
static ALWAYS_INLINE uint32_t find_child(const struct sites *sites, uint32_t stack, uint32_t key,
                                         _Atomic uint32_t **place)
{
    *place = &node_at(sites, stack)->children;
    for (uint32_t path = key * 0x9e3779b1U;; path <<= 1) {
        /* Pairs with the release in intern_child(). */
        uint32_t link = atomic_load_explicit(*place, memory_order_acquire);
        if (!link)
            return 0;
        struct site_node *node = node_at(sites, link);
        if (node->key == key)
            return link;
        *place = &node->siblings[path >> 31];
    }
}

static ALWAYS_INLINE bool make_room(struct site_nodes *nodes, uint32_t id)
{
    unsigned segment = segment_of(id);
    if (UNLIKELY(!nodes->segments[segment]))
        nodes->segments[segment] = memory_create(segment_size(segment));
    return nodes->segments[segment];
}

/* Spares the nodes to come their page faults and cache misses. */
static ALWAYS_INLINE void prepare_after(struct site_node *node, uint32_t id)
{
    if ((id + (1U << FIRST_SEGMENT)) % NODES_PER_FILL == 0)
        memory_prefault(node, NODES_PER_FILL * sizeof *node);
    __builtin_prefetch((const void *)((uintptr_t)node + NODES_AHEAD * sizeof *node), 1);
}

static ALWAYS_INLINE uint32_t intern_child(struct sites *sites, struct image *image, uint32_t stack, uint32_t key,
                             enum ledger_table_kind table, const void *entry)
{
    bool is_site = table == LEDGER_SITES;
    if (!make_room(&sites->of_stacks, stack) ||
        !make_room(is_site ? &sites->of_sites : &sites->of_stacks,
                   image->tables[table].count + 1)) {
        image_note_loss(image, LEDGER_LOSS_NO_MEMORY);
        return 0;
    }
    _Atomic uint32_t *place;
    uint32_t link = find_child(sites, stack, key, &place);
    if (link)
        return link & ~SITE_BIT;
    uint32_t id = image_append(image, table, entry);
    if (id) {
        link = is_site ? id | SITE_BIT : id;
        struct site_node *node = node_at(sites, link);
        prepare_after(node, id);
        node->key = key;
        atomic_store_explicit(place, link, memory_order_release);
    }
    return id;
}

static uint32_t key_of(struct ledger_site site)
{
    return SITE_BIT | (uint32_t)site.thread_name << 16 | site.call;
}

uint32_t sites_find_stack(const struct sites *sites, uint32_t caller, uint32_t frame)
{
    _Atomic uint32_t *place;
    return find_child(sites, caller, frame, &place);
}

uint32_t sites_find(const struct sites *sites, struct ledger_site site)
{
    _Atomic uint32_t *place;
    return find_child(sites, site.stack, key_of(site), &place) & ~SITE_BIT;
}

uint32_t sites_intern_stack(struct sites *sites, struct image *image, uint32_t caller,
                            uint32_t frame)
{
    return intern_child(sites, image, caller, frame, LEDGER_STACKS, &(struct ledger_stack){caller, frame});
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
    return intern_child(sites, image, site.stack, key_of(site), LEDGER_SITES, &site);
}

enum ledger_call sites_call_of(const struct sites *sites, uint32_t site)
{
    return (uint16_t)node_at(sites, site | SITE_BIT)->key;
}

void sites_deinit(struct sites *sites)
{
    for (unsigned segment = 0; segment < SITE_SEGMENTS; segment++) {
        memory_destroy(sites->of_stacks.segments[segment], segment_size(segment));
        memory_destroy(sites->of_sites.segments[segment], segment_size(segment));
    }
    map_deinit(&sites->name_ids);
}

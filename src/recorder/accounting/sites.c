#include "recorder/accounting/sites.h"

#include "recorder/accounting/frames.h"
#include "recorder/support/memory.h"

#include <string.h>

enum { NATIVE_PART = 1 << 15 }; /* In a key, above every call. */
enum { NATIVES_PER_LOAD = 256 };
_Static_assert((int)LEDGER_CALL_LIMIT <= NATIVE_PART, "no call has the bit");

static ALWAYS_INLINE struct site_node node_at(const struct sites *sites, uint32_t stack,
                                              uint32_t place)
{
    return (struct site_node){stack, place, site_tree_cell(&sites->tree, place)};
}

static ALWAYS_INLINE bool note_shortage(struct image *image, bool has_room)
{
    if (UNLIKELY(!has_room))
        image_note_loss(image, LEDGER_LOSS_NO_MEMORY);
    return has_room;
}

static ALWAYS_INLINE struct site_node intern_child(struct site_tree *tree, struct image *image,
                                                   struct site_node parent, uint32_t key,
                                                   enum ledger_table_kind table, const void *entry)
{
    struct site_node child = site_tree_find(tree, parent, key);
    if (child.id || !note_shortage(image, site_tree_make_room(tree)))
        return child;
    uint32_t id = image_append(image, table, entry);
    return id ? site_tree_add(tree, parent, key, id) : child;
}

static ALWAYS_INLINE bool name_stacks(struct sites *sites, struct image *image, struct trail *trail,
                                      bool may_add)
{
    struct trail_frame *caller = &trail->frames[trail->interned_depth];
    const struct trail_frame *leaf = trail_leaf(trail);
    struct site_node stack = node_at(sites, caller->stack, caller->place);
    for (; caller != leaf && caller[1].frame != FRAME_LOST; caller++) {
        struct ledger_stack entry = {stack.id, caller[1].frame};
        if (entry.frame) {
            uint32_t key = entry.frame & ~SITE_KEY_BIT;
            stack = may_add ? intern_child(&sites->tree, image, stack, key, LEDGER_STACKS, &entry)
                            : site_tree_find(&sites->tree, stack, key);
            if (!stack.id)
                break;
        }
        caller[1].stack = stack.id;
        caller[1].place = stack.place;
    }
    trail->interned_depth = caller - trail->frames;
    /* The stacks that came next when this one was new are likely to come next again. */
    if (!may_add && stack.id) {
        PREFETCH_AHEAD(stack.cell, SITE_CELLS_PER_LINE, false);
        PREFETCH_AHEAD(stack.cell, 2 * SITE_CELLS_PER_LINE, false);
    }
    return caller == leaf;
}

static uint32_t key_of(struct ledger_site site)
{
    return SITE_KEY_BIT | (uint32_t)site.thread_name << 16 | site.call;
}

HOT bool sites_find_stacks(struct sites *sites, struct trail *trail)
{
    return name_stacks(sites, NULL, trail, false);
}

HOT uint32_t sites_find(const struct sites *sites, struct ledger_site site, uint32_t place)
{
    return site_tree_find(&sites->tree, node_at(sites, site.stack, place), key_of(site)).id;
}

HOT bool sites_intern_stacks(struct sites *sites, struct image *image, struct trail *trail)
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

static ALWAYS_INLINE uint32_t intern_site(struct sites *sites, struct site_tree *tree,
                                          struct image *image, struct site_node stack, uint32_t key,
                                          struct ledger_site site)
{
    enum ledger_space space = ledger_call_space(site.call);
    size_t ids = (size_t)image->tables[LEDGER_SITES].count + 2;
    if (space != LEDGER_HEAP &&
        !note_shortage(image, memory_reserve(&sites->spaces, &sites->space_capacity, ids,
                                             sizeof *sites->spaces)))
        return 0;
    uint32_t id = intern_child(tree, image, stack, key, LEDGER_SITES, &site).id;
    if (id && space != LEDGER_HEAP)
        sites->spaces[id] = space;
    return id;
}

HOT uint32_t sites_intern(struct sites *sites, struct image *image, struct ledger_site site,
                          uint32_t place)
{
    if (!note_shortage(image, site_tree_make_room(&sites->tree)))
        return 0;
    return intern_site(sites, &sites->tree, image, node_at(sites, site.stack, place), key_of(site),
                       site);
}

HOT uint32_t sites_find_native(const struct sites *sites, struct ledger_site site, uint32_t place)
{
    struct site_node stack = node_at(sites, site.stack, place);
    return site_tree_find(&sites->tree, stack, key_of(site) | NATIVE_PART).id;
}

uint32_t sites_intern_native(struct sites *sites, struct image *image, struct ledger_site site,
                             uint32_t place)
{
    if (!note_shortage(image, site_tree_make_room(&sites->tree) &&
                                  site_tree_make_room(&sites->python_tree) &&
                                  memory_reserve(&sites->natives, &sites->native_capacity,
                                                 sites->native_count + 2, sizeof *sites->natives)))
        return 0;
    uint32_t id = sites_find_native(sites, site, place);
    if (id)
        return id;
    sites->natives[++sites->native_count] = site;
    if (sites->native_count % NATIVES_PER_LOAD == 0)
        image_add_load(image, NATIVES_PER_LOAD * (sizeof site + sizeof(struct site_branch)));
    return site_tree_add(&sites->tree, node_at(sites, site.stack, place),
                         key_of(site) | NATIVE_PART, sites->native_count)
        .id;
}

struct site_node sites_intern_python_stack(struct sites *sites, struct image *image,
                                           struct site_node caller, uint32_t frame)
{
    return intern_child(&sites->python_tree, image, caller, frame, LEDGER_PYTHON_STACKS,
                        &(struct ledger_stack){caller.id, frame});
}

uint32_t sites_intern_python(struct sites *sites, struct image *image, struct site_node stack,
                             uint32_t native)
{
    struct ledger_site site = sites->natives[native];
    site.python_stack = stack.id;
    return intern_site(sites, &sites->python_tree, image, stack, SITE_KEY_BIT | native, site);
}

enum ledger_space sites_space_of(const struct sites *sites, uint32_t site)
{
    return site < sites->space_capacity ? sites->spaces[site] : LEDGER_HEAP;
}

void sites_deinit(struct sites *sites)
{
    site_tree_deinit(&sites->tree);
    site_tree_deinit(&sites->python_tree);
    memory_destroy(sites->natives, sites->native_capacity * sizeof *sites->natives);
    memory_destroy(sites->spaces, sites->space_capacity * sizeof *sites->spaces);
    map_deinit(&sites->name_ids);
}

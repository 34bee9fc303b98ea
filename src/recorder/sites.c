#include "recorder/sites.h"

#include "recorder/memory.h"

#include <string.h>

uint32_t sites_intern_stack(struct sites *sites, struct image *image, uint32_t caller,
                            uint32_t frame)
{
    size_t needed = image->tables[LEDGER_STACKS].count + 2;
    if (needed > sites->node_capacity &&
        !memory_reserve(&sites->nodes, &sites->node_capacity, needed, sizeof *sites->nodes)) {
        image_note_loss(image, LEDGER_LOSS_NO_MEMORY);
        return 0;
    }
    uint32_t *link = &sites->nodes[caller].callees;
    for (uint32_t path = frame * 0x9e3779b1U; *link; path <<= 1) {
        if (sites->nodes[*link].frame == frame)
            return *link;
        link = &sites->nodes[*link].siblings[path >> 31];
    }
    uint32_t id = image_append(image, LEDGER_STACKS, &(struct ledger_stack){caller, frame});
    if (id)
        sites->nodes[id].frame = frame;
    return *link = id;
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
    uint64_t key = (uint64_t)site.stack << 32 | (uint64_t)site.thread_name << 16 | (site.call + 1);
    return image_intern(image, &sites->site_ids, key, LEDGER_SITES, &site);
}

void sites_deinit(struct sites *sites)
{
    memory_destroy(sites->nodes, sites->node_capacity * sizeof *sites->nodes);
    map_deinit(&sites->name_ids);
    map_deinit(&sites->site_ids);
}

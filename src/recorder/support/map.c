#include "recorder/support/map.h"

#include "recorder/support/memory.h"

enum { FIRST_SLOTS = 256 };

bool map_make_room(struct map *map)
{
    if (map->count < map->mask / 2)
        return true;
    size_t slot_count = map->slots ? map->mask + 1 : 0;
    struct map grown = {.mask = (slot_count ? 2 * slot_count : FIRST_SLOTS) - 1,
                        .count = map->count};
    grown.slots = memory_create_filled((grown.mask + 1) * sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < slot_count; i++)
        if (map->slots[i].key)
            *map_slot(&grown, map->slots[i].key) = map->slots[i];
    memory_destroy(map->slots, slot_count * sizeof *map->slots);
    *map = grown;
    return true;
}

bool map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (!map_make_room(map))
        return false;
    struct map_slot *slot = map_slot(map, key);
    map->count += !slot->key;
    *slot = (struct map_slot){key, value};
    return true;
}

void map_deinit(struct map *map)
{
    memory_destroy(map->slots, (map->mask + 1) * sizeof *map->slots);
}

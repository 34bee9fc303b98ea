/* A hash map between non-zero 64-bit words. A zeroed map is empty. One thread uses it at a time. */
#ifndef RECORDER_SUPPORT_MAP_H
#define RECORDER_SUPPORT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots;
    size_t mask, count;
};

/* Spreads any difference between two words over all 64 bits. */
static inline uint64_t hash_mix(uint64_t word)
{
    __uint128_t product = (__uint128_t)word * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = hash_mix(hash + ((const uint8_t *)bytes)[i] + 1);
    return hash;
}

static inline size_t map_first_index(const struct map *map, uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> 32 & map->mask;
}

/* Returns the key's slot, or the empty one where it would go. The map must have slots. */
static inline struct map_slot *map_slot(const struct map *map, uint64_t key)
{
    for (size_t index = map_first_index(map, key);; index++) {
        struct map_slot *slot = &map->slots[index & map->mask];
        if (__builtin_expect(slot->key == key, 1) || !slot->key)
            return slot;
    }
}

/* Returns zero for an absent key. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->slots ? map_slot(map, key)->value : 0;
}

/* Makes sure that the next map_put() succeeds. */
bool map_make_room(struct map *map);
bool map_put(struct map *map, uint64_t key, uint64_t value);

void map_deinit(struct map *map);

#endif

#include "scan/walk/thread_cache.h"

#include <string.h>

static const struct layout {
    size_t bins, count_size;
    bool counts_room; /* And not the chunks. */
} layouts[] = {
    {CACHE_SMALL_BINS, sizeof(uint8_t), false},
    {CACHE_SMALL_BINS, sizeof(uint16_t), false}, /* From 2.30 on. */
    {CACHE_MOST_BINS, sizeof(uint16_t), true},   /* From 2.42 on. */
};

/* A chunk is left whole if the rest would be too small for another. */
static const struct layout *layout_of(size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (size - layouts[i].bins * (layouts[i].count_size + WORD) < LEAST_CHUNK)
            return &layouts[i];
    return NULL;
}

bool thread_cache_parse(struct thread_cache *cache, const char *block, size_t size)
{
    const struct layout *layout = layout_of(size);
    if (!layout)
        return false;
    cache->bins = layout->bins;
    memcpy(cache->heads, block + layout->bins * layout->count_size, layout->bins * WORD);
    return true;
}

enum cache_likeness thread_cache_judge(const char *block, size_t size)
{
    const struct layout *layout = layout_of(size);
    if (!layout)
        return CACHE_UNLIKE;
    uint16_t room = 0, most_room_in_use = 0;
    bool is_in_use = false;
    for (size_t bin = 0; bin < layout->bins; bin++) {
        uint16_t count = 0;
        uint64_t head;
        if (layout->count_size == sizeof count)
            memcpy(&count, block + bin * sizeof count, sizeof count);
        else
            count = (uint8_t)block[bin];
        memcpy(&head, block + layout->bins * layout->count_size + bin * WORD, WORD);
        if (head % CHUNK_ALIGNMENT ||
            (layout->counts_room ? !head && (!count || (room && count != room)) : !head != !count))
            return CACHE_UNLIKE;
        room = head ? room : count;
        most_room_in_use = head ? MAX(most_room_in_use, count) : most_room_in_use;
        is_in_use |= head != 0;
    }
    if (layout->counts_room && room && most_room_in_use >= room)
        return CACHE_UNLIKE;
    return is_in_use ? CACHE_IN_USE : layout->counts_room ? CACHE_EMPTY : CACHE_ZEROS;
}

struct span thread_cache_sizes(size_t bin)
{
    uint64_t small = LEAST_CHUNK + bin * CHUNK_ALIGNMENT;
    if (bin < CACHE_SMALL_BINS)
        return (struct span){small, small + 1};
    uint64_t large = UINT64_C(1024) << (bin - CACHE_SMALL_BINS);
    return (struct span){large, 2 * large};
}

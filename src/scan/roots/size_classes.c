#include "scan/roots/size_classes.h"

enum { WORD = sizeof(uint64_t), USUAL_QUANTUM = 16, CLASSES_PER_DOUBLING = 4, PAGE = 4096 };

/* Redis builds its jemalloc with a smaller one. */
static uint64_t find_quantum(const struct block_table *blocks, const bool *sites)
{
    for (uint32_t i = 0; i < blocks->count; i++)
        if (sites[blocks->sites[i]] && blocks->sizes[i] > WORD && blocks->starts[i] % USUAL_QUANTUM)
            return WORD;
    return USUAL_QUANTUM;
}

static uint64_t class_of(uint64_t size, uint64_t quantum, uint64_t largest_step)
{
    if (size <= WORD)
        return WORD;
    uint64_t below = UINT64_C(1) << (63 - __builtin_clzll(size - 1));
    uint64_t step = CLAMP(below / CLASSES_PER_DOUBLING, quantum, largest_step);
    return (size + step - 1) & -step;
}

uint64_t *size_classes_apply(const struct block_table *blocks, const bool *sites,
                             bool rounds_to_pages)
{
    uint64_t largest_step = rounds_to_pages ? PAGE : UINT64_MAX;
    uint64_t quantum = find_quantum(blocks, sites), *reaches = g_new(uint64_t, blocks->count + 1);
    for (uint32_t i = 0; i < blocks->count; i++) {
        uint64_t size = blocks->sizes[i];
        uint64_t room =
            i + 1 < blocks->count ? blocks->starts[i + 1] - blocks->starts[i] : UINT64_MAX;
        bool is_rounded = sites[blocks->sites[i]] && size <= SIZE_CLASSES_LARGEST;
        reaches[i] =
            is_rounded ? MAX(size, MIN(class_of(size, quantum, largest_step), room)) : size;
    }
    return reaches;
}

#include "scan/roots/weak_pointers.h"

#include <string.h>

#define LOW_END (UINT64_C(1) << 32)

enum {
    WORD = sizeof(uint64_t),
    VECTOR = 16,
    STRIDE = 4 * VECTOR,
    KEY_SHIFT = 32,
    LEAST_ADDRESS_BITS = 47,
    /* Random data needs only 47 bits to match. A GiB of it hits this much once in 250 times. */
    TAGGED_REACH = 4096,
};

typedef uint8_t bytes __attribute__((vector_size(VECTOR)));
typedef uint16_t pairs __attribute__((vector_size(VECTOR)));
typedef int16_t signed_pairs __attribute__((vector_size(VECTOR)));
typedef uint64_t words __attribute__((vector_size(VECTOR)));

static uint64_t end_of(const struct block_table *blocks, uint32_t block)
{
    return blocks->starts[block] + blocks->sizes[block];
}

static void set_range(struct weak_filter *filter, size_t index, uint32_t first, uint32_t last)
{
    uint64_t start = MAX(filter->blocks->starts[first] >> KEY_SHIFT, 1);
    uint64_t end = (end_of(filter->blocks, last) >> KEY_SHIFT) + 1;
    filter->ranges[index].first = (uint16_t)start;
    filter->ranges[index].count = (uint16_t)MIN(end - start, UINT16_MAX);
}

void weak_filter_init(struct weak_filter *filter, const struct block_table *blocks)
{
    *filter = (struct weak_filter){
        blocks, .address_mask = UINT64_MAX >>
                                (64 - MAX(g_bit_storage(blocks->extent.end), LEAST_ADDRESS_BITS))};
    if (!blocks->count)
        return;
    uint32_t last_low = block_table_before(blocks, LOW_END - 1), first = 0;
    if (last_low != NO_BLOCK) {
        filter->low = (struct span){blocks->starts[0], blocks->starts[last_low] + 1};
        first = last_low + (end_of(blocks, last_low) <= LOW_END);
    }
    if (first == blocks->count)
        return;
    /* Blocks lie in the break and among the mappings, so the ranges part at the widest gap. */
    uint32_t split = first;
    uint64_t widest = 0;
    for (uint32_t block = first; block < blocks->count - 1; block++) {
        block = block_table_before(blocks, blocks->starts[block] | (LOW_END - 1));
        if (block < blocks->count - 1 &&
            blocks->starts[block + 1] - blocks->starts[block] > widest) {
            widest = blocks->starts[block + 1] - blocks->starts[block];
            split = block + 1;
        }
    }
    if (split > first)
        set_range(filter, 0, first, split - 1);
    set_range(filter, 1, split, blocks->count - 1);
}

/* Below 4 GiB, where a program without PIE has its heap, any integer looks like an address. */
static bool is_convincing(const struct block_table *blocks, uint32_t block, uint64_t address,
                          bool is_tagged)
{
    uint64_t reach = address < LOW_END ? 1 : is_tagged ? TAGGED_REACH : UINT64_MAX;
    return block != NO_BLOCK && address - blocks->starts[block] < reach;
}

void weak_pointers_link_value(const struct weak_filter *filter, struct graph *graph, uint64_t value)
{
    uint64_t address = value & filter->address_mask;
    uint32_t block = address == value ? NO_BLOCK : block_table_find(filter->blocks, address);
    if (is_convincing(filter->blocks, block, address, true))
        graph_add_weak_edge(graph, (struct weak_edge){WEAK_EDGE_ROOT, block, true});
}

static inline bytes load(const uint8_t *at)
{
    bytes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

/* The filter in every lane. A range is shifted to the lowest numbers: SSE2 compares only signed. */
struct sieve {
    pairs key_mask, shifts[2];
    signed_pairs limits[2];
};

static struct sieve sieve_of(const struct weak_filter *filter)
{
    struct sieve sieve = {.key_mask = (pairs){0} + (uint16_t)(filter->address_mask >> KEY_SHIFT)};
    for (size_t i = 0; i < G_N_ELEMENTS(filter->ranges); i++) {
        sieve.shifts[i] += (uint16_t)(INT16_MIN - filter->ranges[i].first);
        sieve.limits[i] += (int16_t)(INT16_MIN + filter->ranges[i].count);
    }
    return sieve;
}

static inline signed_pairs in_ranges(const struct sieve *sieve, pairs keys)
{
    return ((signed_pairs)(keys + sieve->shifts[0]) < sieve->limits[0]) |
           ((signed_pairs)(keys + sieve->shifts[1]) < sieve->limits[1]);
}

/* Of the words at every other offset from `at`, those that may be weak pointers above 4 GiB. */
static inline pairs sift_even(const struct sieve *sieve, const uint8_t *at)
{
    const signed_pairs aligned = {-1, 0, 0, 0, -1, 0, 0, 0};
    pairs keys = (pairs)load(at + 4), tags = (pairs)load(at + 6) | (keys & ~sieve->key_mask);
    return (pairs)(in_ranges(sieve, keys & sieve->key_mask) & ((tags == 0) ^ aligned));
}

static inline pairs sift_odd(const struct sieve *sieve, const uint8_t *at)
{
    return (pairs)in_ranges(sieve, (pairs)load(at + 5));
}

/* Likewise below 4 GiB, for every offset. What has only zeros before the next multiple of four is
 * a small integer there, read too early: a table of those would match every 256th address. */
static inline bytes sift_low(const uint8_t *at)
{
    const bytes aligned = (bytes)(words){0xff, 0xff};
    const words lanes = {0x100000001, 0x100000001};
    bytes first = load(at), third = load(at + 2);
    bytes head = first | (load(at + 1) & (bytes)(lanes * 0xffffff)) |
                 (third & (bytes)(lanes * 0xffff)) | (bytes)(lanes * 0xff);
    bytes zeros = (first & (WORD - 1)) | load(at + 4) | (load(at + 5) & 0x7f);
    return (bytes)((zeros == 0) & ~((head == 0) | ((third | load(at + 3)) == 0))) &
           ((bytes)(((load(at + 5) & 0x80) | load(at + 6) | load(at + 7)) == 0) ^ aligned);
}

static inline bool has_any(words lanes)
{
    return lanes[0] | lanes[1];
}

/* Suspects are looked up together, so that their cache misses overlap. */
struct batch {
    uint64_t addresses[BLOCK_TABLE_BATCH], places[BLOCK_TABLE_BATCH];
    size_t count;
};

struct search_area {
    const struct weak_filter *filter;
    struct graph *graph;
    const uint8_t *copy;
    struct span span;
    bool is_root;
    struct batch *batch;
};

static void link_batch(const struct search_area *area)
{
    const struct block_table *blocks = area->filter->blocks;
    struct batch *batch = area->batch;
    uint32_t targets[BLOCK_TABLE_BATCH];
    block_table_find_all(blocks, batch->addresses, batch->count, targets);
    for (size_t i = 0; i < batch->count; i++)
        if (targets[i] != NO_BLOCK)
            __builtin_prefetch(blocks->starts + targets[i]);
    for (size_t i = 0; i < batch->count; i++) {
        uint64_t where = batch->places[i];
        bool is_tagged = where % WORD == 0;
        if (!is_convincing(blocks, targets[i], batch->addresses[i], is_tagged))
            continue;
        uint32_t from = area->is_root ? WEAK_EDGE_ROOT : block_table_before(blocks, where);
        if (area->is_root || (from != targets[i] && where + WORD <= end_of(blocks, from)))
            graph_add_weak_edge(area->graph, (struct weak_edge){from, targets[i], is_tagged});
    }
    batch->count = 0;
}

static void link_suspect(const struct search_area *area, size_t offset)
{
    const struct weak_filter *filter = area->filter;
    uint64_t value, where = area->span.start + offset;
    memcpy(&value, area->copy + offset, sizeof value);
    uint64_t address = value & filter->address_mask;
    if ((address != value) != (offset % WORD == 0) || where + WORD > area->span.end ||
        !span_holds(address < LOW_END ? filter->low : filter->blocks->extent, address))
        return;
    struct batch *batch = area->batch;
    batch->addresses[batch->count] = address;
    batch->places[batch->count++] = where;
    if (batch->count == BLOCK_TABLE_BATCH)
        link_batch(area);
}

/* `suspects` has a byte for each offset from `offset` on. */
static void link_suspects(const struct search_area *area, size_t offset, words suspects)
{
    for (size_t half = 0; half < VECTOR / WORD; half++)
        for (uint64_t bits = suspects[half] & UINT64_C(0x0101010101010101); bits; bits &= bits - 1)
            link_suspect(area, offset + half * WORD + (size_t)__builtin_ctzll(bits) / CHAR_BIT);
}

static void link_high(const struct search_area *area)
{
    const struct sieve sieve = sieve_of(area->filter);
    for (size_t stride = 0, size = area->span.end - area->span.start; stride < size;
         stride += STRIDE) {
        const uint8_t *at = area->copy + stride;
        pairs any = {0};
#pragma GCC unroll 4
        for (size_t i = 0; i < STRIDE; i += VECTOR)
            any |= sift_even(&sieve, at + i) | sift_odd(&sieve, at + i);
        if (G_LIKELY(!has_any((words)any)))
            continue;
        for (size_t i = 0; i < STRIDE; i += VECTOR)
            link_suspects(area, stride + i,
                          (words)(sift_even(&sieve, at + i) >> CHAR_BIT | sift_odd(&sieve, at + i)
                                                                              << CHAR_BIT));
    }
}

static void link_low(const struct search_area *area)
{
    for (size_t offset = 0, size = area->span.end - area->span.start; offset < size;
         offset += VECTOR) {
        words suspects = (words)sift_low(area->copy + offset);
        if (has_any(suspects))
            link_suspects(area, offset, suspects);
    }
}

void weak_pointers_link(const struct weak_filter *filter, struct graph *graph, const void *copy,
                        struct span span, bool is_root)
{
    struct batch batch;
    batch.count = 0;
    const struct search_area area = {filter, graph, copy, span, is_root, &batch};
    if (filter->ranges[1].count)
        link_high(&area);
    if (filter->low.end)
        link_low(&area);
    link_batch(&area);
}

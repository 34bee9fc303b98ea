#include "supervisor/resident/shadow_walk.h"

#include "ledger/shadow_layout.h"

enum {
    LEAF_SPAN = 1 << SHADOW_LEAF_SHIFT,
    CHUNK_ENTRIES = 512, /* The smallest page of them. */
    CHUNK_SPAN = CHUNK_ENTRIES * SHADOW_GRANULE,
    LEAF_CHUNKS = SHADOW_LEAF_ENTRIES / CHUNK_ENTRIES,
    CHUNKS_IN_READ = 16,
    LEAVES_IN_GROUP = 512,
};

#define GROUP_SPAN ((uint64_t)LEAVES_IN_GROUP * LEAF_SPAN)

struct shadow_walk {
    const struct address_space *space;
    const struct image *image;
    uint64_t group; /* The first address that `leaves` is about. */
    bool has_leaves;
    uint64_t leaves[SHADOW_PLANES][LEAVES_IN_GROUP];
    uint64_t entries[SHADOW_PLANES][CHUNKS_IN_READ * CHUNK_ENTRIES];
    struct live_block blocks[SHADOW_PLANES * CHUNK_ENTRIES];
};

struct shadow_walk *shadow_walk_create(const struct address_space *space, const struct image *image)
{
    struct shadow_walk *walk = g_new(struct shadow_walk, 1);
    walk->space = space;
    walk->image = image;
    walk->group = UINT64_MAX;
    return walk;
}

void shadow_walk_destroy(struct shadow_walk *walk)
{
    g_free(walk);
}

static uint64_t read_word(const struct shadow_walk *walk, uint64_t array, uint64_t index)
{
    uint64_t word = 0;
    if (array)
        address_space_read(walk->space, array + index * sizeof word, &word, sizeof word);
    return word;
}

static uint64_t branch_of(const struct shadow_walk *walk, uint64_t plane, uint64_t address)
{
    uint64_t key = shadow_coarse_key(address) | plane << SHADOW_PLANE_SHIFT;
    return read_word(walk, walk->image->addresses.shadow, key >> SHADOW_BRANCH_SHIFT);
}

static uint64_t leaf_index(uint64_t address)
{
    return (address >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES;
}

static void load_group(struct shadow_walk *walk, uint64_t group)
{
    walk->group = group;
    walk->has_leaves = false;
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++) {
        uint64_t branch = branch_of(walk, plane, group);
        walk->has_leaves |=
            address_space_read_touched(walk->space, branch + leaf_index(group) * sizeof branch,
                                       walk->leaves[plane], branch ? sizeof *walk->leaves : 0);
        for (size_t i = 0; !branch && i < LEAVES_IN_GROUP; i++)
            walk->leaves[plane][i] = 0;
    }
}

/* It may lie in the next leaf, so it is looked up afresh. */
static uint64_t upper_half(const struct shadow_walk *walk, uint64_t granule)
{
    uint64_t next = granule + SHADOW_GRANULE;
    uint64_t leaf = read_word(walk, branch_of(walk, 0, next), leaf_index(next));
    return shadow_coarse_key(read_word(walk, leaf, next % LEAF_SPAN / SHADOW_GRANULE)) >> 32 << 32;
}

static inline struct live_block block_of(const struct shadow_walk *walk, uint64_t granule,
                                         uint64_t entry)
{
    uint32_t site = shadow_entry_site(entry), base = walk->image->site_base;
    return (struct live_block){granule + (entry & SHADOW_PLACE),
                               entry >> 32 | (entry & SHADOW_HUGE ? upper_half(walk, granule) : 0),
                               site > base ? site - base : 0};
}

/* Takes `count` entries from `first` on, in each of the planes that were read. */
static void add_chunk(struct shadow_walk *walk, size_t planes, size_t first, size_t count,
                      uint64_t address, struct page_shares *shares)
{
    /* Live entries come at no rhythm, so they are picked out without a branch. */
    const uint64_t *live[SHADOW_PLANES * CHUNK_ENTRIES + 1];
    size_t found = 0;
    for (const uint64_t *entry = *walk->entries + first, *end = entry + count;
         planes == 1 && entry < end; entry++) {
        live[found] = entry;
        found += *entry & SHADOW_LIVE;
    }
    for (size_t i = first; planes > 1 && i < first + count; i++)
        for (size_t plane = 0; plane < planes; plane++) {
            live[found] = &walk->entries[plane][i];
            found += walk->entries[plane][i] & SHADOW_LIVE;
        }
    for (size_t i = 0; i < found; i++) {
        size_t index = ((uintptr_t)live[i] - (uintptr_t)walk->entries) % sizeof *walk->entries /
                       sizeof *live[i];
        walk->blocks[i] = block_of(walk, address + index * SHADOW_GRANULE, *live[i]);
    }
    page_shares_add(shares, walk->blocks, found);
}

static uint64_t entry_address(const struct shadow_walk *walk, size_t plane, uint64_t address)
{
    uint64_t leaf = walk->leaves[plane][(address - walk->group) / LEAF_SPAN];
    return leaf ? leaf + address % LEAF_SPAN / SHADOW_GRANULE * sizeof(uint64_t) : 0;
}

static void add_stretch(struct shadow_walk *walk, struct span span, unsigned plane_bits,
                        struct page_shares *shares)
{
    size_t planes = 0, count = (span.end - span.start) / SHADOW_GRANULE;
    /* The coarse plane goes last, since its block fills the rest of the granule. */
    for (size_t i = 1; i <= SHADOW_PLANES; i++)
        if (plane_bits >> i % SHADOW_PLANES & 1)
            address_space_read(walk->space, entry_address(walk, i % SHADOW_PLANES, span.start),
                               walk->entries[planes++], count * sizeof(uint64_t));
    for (size_t first = 0; planes && first < count; first += CHUNK_ENTRIES)
        add_chunk(walk, planes, first, MIN(CHUNK_ENTRIES, count - first), span.start, shares);
}

/* Where blocks are large, few pages of the shadow have ever been written. */
static void add_leaf(struct shadow_walk *walk, struct span span, struct page_shares *shares)
{
    enum { CHUNK_SIZE = CHUNK_ENTRIES * sizeof(uint64_t) };
    uint8_t plane_bits[LEAF_CHUNKS] = {0};
    uint64_t base = span.start & -(uint64_t)LEAF_SPAN;
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++) {
        uint64_t leaf = entry_address(walk, plane, base);
        if (!leaf)
            continue;
        struct span entries = {entry_address(walk, plane, span.start),
                               entry_address(walk, plane, span.end - 1) + sizeof(uint64_t)};
        g_autoptr(GArray) parts = address_space_pages(walk->space, entries, PAGES_TOUCHED);
        for (guint i = 0; i < parts->len; i++) {
            struct span part = g_array_index(parts, struct span, i);
            for (size_t chunk = (part.start - leaf) / CHUNK_SIZE;
                 chunk * CHUNK_SIZE < part.end - leaf; chunk++)
                plane_bits[chunk] |= 1 << plane;
        }
    }
    for (size_t first = 0, end; first < LEAF_CHUNKS; first = end) {
        for (end = first + 1; end < MIN(LEAF_CHUNKS, first + CHUNKS_IN_READ) &&
                              plane_bits[end] == plane_bits[first];)
            end++;
        struct span stretch = {base + first * CHUNK_SPAN, base + end * CHUNK_SPAN};
        if (plane_bits[first])
            add_stretch(walk, span_within(stretch, span), plane_bits[first], shares);
    }
}

void shadow_walk_span(struct shadow_walk *walk, struct span span, struct page_shares *shares)
{
    for (uint64_t start = span.start, end; start < span.end; start = end) {
        if ((start & -GROUP_SPAN) != walk->group)
            load_group(walk, start & -GROUP_SPAN);
        end = MIN(span.end, (start | ((walk->has_leaves ? LEAF_SPAN : GROUP_SPAN) - 1)) + 1);
        if (walk->has_leaves)
            add_leaf(walk, (struct span){start, end}, shares);
    }
}

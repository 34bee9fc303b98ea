#include "formats/ledger/shadow_reader.h"

#include "ledger/shadow_layout.h"

#include <string.h>

/* A chunk is the addresses whose small heads fill the smallest page. */
enum {
    CHUNK_BYTES = 4096,
    CHUNK_ENTRIES = CHUNK_BYTES / sizeof(uint32_t),
    CHUNK_SPAN = CHUNK_ENTRIES * SHADOW_GRANULE,
    CHUNK_LARGE_ENTRIES = CHUNK_SPAN / SHADOW_LARGE,
    LEAF_PAGES = sizeof(struct shadow_leaf) / CHUNK_BYTES,
    LEAVES_IN_GROUP = 512,
};

#define GROUP_SPAN ((uint64_t)LEAVES_IN_GROUP * SHADOW_LEAF_SPAN)

struct leaf_copy {
    bool is_read[LEAF_PAGES]; /* The other pages hold zeros in the process, and anything here. */
    struct shadow_leaf leaf;
};

struct shadow_reader {
    const struct address_space *space;
    uint64_t root;
    uint32_t site_base;
    uint64_t group; /* The first address that `leaves` is about. */
    bool has_leaves;
    uint64_t leaves[SHADOW_PLANES][LEAVES_IN_GROUP];
    struct leaf_copy copies[SHADOW_PLANES];
    struct live_block large[CHUNK_LARGE_ENTRIES];
    struct live_block blocks[SHADOW_PLANES * CHUNK_ENTRIES + CHUNK_LARGE_ENTRIES];
};

struct shadow_reader *shadow_reader_create(const struct address_space *space, uint64_t root,
                                           uint32_t site_base)
{
    /* Most of it is never touched. */
    struct shadow_reader *reader = g_new(struct shadow_reader, 1);
    reader->space = space;
    reader->root = root;
    reader->site_base = site_base;
    reader->group = UINT64_MAX;
    return reader;
}

void shadow_reader_destroy(struct shadow_reader *reader)
{
    g_free(reader);
}

static void load_group(struct shadow_reader *reader, uint64_t group)
{
    if (reader->group == group)
        return;
    reader->group = group;
    reader->has_leaves = false;
    memset(reader->leaves, 0, sizeof reader->leaves);
    for (uint64_t plane = 0; reader->root && plane < SHADOW_PLANES; plane++) {
        uint64_t key = shadow_coarse_key(group) | plane << SHADOW_PLANE_SHIFT, branch;
        address_space_read(reader->space,
                           reader->root + (key >> SHADOW_BRANCH_SHIFT) * sizeof branch, &branch,
                           sizeof branch);
        uint64_t first = (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES;
        if (branch)
            reader->has_leaves |=
                address_space_read_touched(reader->space, branch + first * sizeof branch,
                                           reader->leaves[plane], sizeof reader->leaves[plane]);
    }
}

static void add_leaves_of_branch(struct shadow_reader *reader, uint64_t start, GArray *spans)
{
    for (uint64_t group = start; group < start + (UINT64_C(1) << SHADOW_BRANCH_SHIFT);
         group += GROUP_SPAN) {
        load_group(reader, group);
        for (uint64_t i = 0; reader->has_leaves && i < LEAVES_IN_GROUP; i++) {
            uint64_t any = 0, first = group + i * SHADOW_LEAF_SPAN;
            for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
                any |= reader->leaves[plane][i];
            if (any)
                g_array_append_vals(spans, &(struct span){first, first + SHADOW_LEAF_SPAN}, 1);
        }
    }
}

GArray *shadow_reader_leaves(struct shadow_reader *reader)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_autofree uint64_t *root = g_new(uint64_t, SHADOW_ROOT_BRANCHES);
    address_space_read_touched(reader->space, reader->root, root,
                               SHADOW_ROOT_BRANCHES * sizeof *root);
    for (uint64_t i = 0; i < SHADOW_PLANE_BRANCHES; i++) {
        uint64_t any = 0;
        for (size_t plane = 0; plane < SHADOW_PLANES; plane++)
            any |= root[plane * SHADOW_PLANE_BRANCHES + i];
        if (any)
            add_leaves_of_branch(reader, i << SHADOW_BRANCH_SHIFT, spans);
    }
    return spans;
}

static size_t page_of(const struct leaf_copy *copy, const void *field)
{
    return (size_t)((const char *)field - (const char *)&copy->leaf) / CHUNK_BYTES;
}

static bool is_read(const struct leaf_copy *copy, const void *field)
{
    return copy->is_read[page_of(copy, field)];
}

/* Reads the pages from that of `first` to that of `last`, as far as they are among `touched`. */
static void read_pages(const struct shadow_reader *reader, struct leaf_copy *copy, uint64_t leaf,
                       const GArray *touched, const void *first, const void *last)
{
    struct span wanted = {leaf + page_of(copy, first) * CHUNK_BYTES,
                          leaf + (page_of(copy, last) + 1) * CHUNK_BYTES};
    for (guint i = 0; i < touched->len; i++) {
        struct span part = span_within(g_array_index(touched, struct span, i), wanted);
        if (part.start >= part.end)
            continue;
        uint64_t offset = part.start - leaf, size = part.end - part.start;
        address_space_read(reader->space, part.start, (char *)&copy->leaf + offset, size);
        memset(copy->is_read + offset / CHUNK_BYTES, true, size / CHUNK_BYTES);
    }
}

/* Copies what is about a span within one leaf's range. */
static void read_leaves(struct shadow_reader *reader, struct span span)
{
    size_t first = shadow_index(span.start, SHADOW_GRANULE);
    size_t last = shadow_index(span.end - 1, SHADOW_GRANULE);
    for (size_t plane = 0; plane < SHADOW_PLANES; plane++) {
        struct leaf_copy *copy = &reader->copies[plane];
        const struct shadow_leaf *own = &copy->leaf;
        uint64_t leaf = reader->leaves[plane][span.start % GROUP_SPAN / SHADOW_LEAF_SPAN];
        memset(copy->is_read, false, sizeof copy->is_read);
        if (!leaf || leaf % CHUNK_BYTES || leaf + sizeof *own < leaf)
            continue;
        g_autoptr(GArray) touched = address_space_pages(
            reader->space, (struct span){leaf, leaf + sizeof *own}, PAGES_TOUCHED);
        read_pages(reader, copy, leaf, touched, &own->small[first], &own->small[last]);
        read_pages(reader, copy, leaf, touched, &own->large[shadow_index(span.start, SHADOW_LARGE)],
                   &own->large[shadow_index(span.end - 1, SHADOW_LARGE)]);
        read_pages(reader, copy, leaf, touched, &own->extras[first], &own->extras[last]);
    }
}

static inline struct live_block block_of(const struct shadow_reader *reader,
                                         const struct leaf_copy *copy, uint64_t start,
                                         uint32_t head, uint32_t size)
{
    const uint32_t *extra = &copy->leaf.extras[shadow_index(start, SHADOW_GRANULE)];
    struct shadow_block block =
        shadow_unpack(head, size, shadow_has_extra(head) && is_read(copy, extra) ? *extra : 0);
    return (struct live_block){start, block.size,
                               block.site > reader->site_base ? block.site - reader->site_base : 0,
                               block.flags & SHADOW_IGNORED};
}

static size_t list_small(struct shadow_reader *reader, uint64_t chunk)
{
    size_t first = shadow_index(chunk, SHADOW_GRANULE), planes = 0, count = 0;
    const struct leaf_copy *copies[SHADOW_PLANES];
    /* The coarse plane goes last, since its block fills the rest of the granule. */
    for (size_t i = 1; i <= SHADOW_PLANES; i++) {
        copies[planes] = &reader->copies[i % SHADOW_PLANES];
        planes += is_read(copies[planes], &copies[planes]->leaf.small[first]);
    }
    /* Live heads come at no rhythm, so they are picked out without a branch. */
    uint16_t live[SHADOW_PLANES * CHUNK_ENTRIES + 1];
    for (size_t i = 0; planes == 1 && i < CHUNK_ENTRIES; i++) {
        live[count] = (uint16_t)i;
        count += copies[0]->leaf.small[first + i] & SHADOW_LIVE;
    }
    for (size_t i = 0; planes > 1 && i < CHUNK_ENTRIES; i++)
        for (size_t plane = 0; plane < planes; plane++) {
            live[count] = (uint16_t)(plane * CHUNK_ENTRIES + i);
            count += copies[plane]->leaf.small[first + i] & SHADOW_LIVE;
        }
    for (size_t i = 0; i < count; i++) {
        const struct leaf_copy *copy = copies[live[i] / CHUNK_ENTRIES];
        uint64_t index = live[i] % CHUNK_ENTRIES;
        uint32_t head = copy->leaf.small[first + index];
        uint64_t start = chunk + index * SHADOW_GRANULE + shadow_head_place(head, SHADOW_GRANULE);
        reader->blocks[i] = block_of(reader, copy, start, head, shadow_head_size(head));
    }
    return count;
}

static size_t list_large(struct shadow_reader *reader, uint64_t chunk)
{
    const struct leaf_copy *copy = reader->copies;
    const struct shadow_large *entries = &copy->leaf.large[shadow_index(chunk, SHADOW_LARGE)];
    size_t count = 0;
    for (uint64_t i = 0; i < CHUNK_LARGE_ENTRIES && is_read(copy, entries); i++) {
        uint32_t head = entries[i].head;
        uint64_t start = chunk + i * SHADOW_LARGE + shadow_head_place(head, SHADOW_LARGE);
        if (head & SHADOW_LIVE)
            reader->large[count++] = block_of(reader, copy, start, head, entries[i].size);
    }
    return count;
}

static size_t list_chunk(struct shadow_reader *reader, uint64_t chunk)
{
    size_t small = list_small(reader, chunk), large = list_large(reader, chunk);
    size_t count = small + large;
    struct live_block *blocks = reader->blocks;
    for (size_t end = count; large;)
        blocks[--end] = small && blocks[small - 1].start > reader->large[large - 1].start
                            ? blocks[--small]
                            : reader->large[--large];
    return count;
}

static void list_in_leaf(struct shadow_reader *reader, struct span span, live_blocks_taker *take,
                         void *context)
{
    read_leaves(reader, span);
    for (uint64_t chunk = span.start & -(uint64_t)CHUNK_SPAN; chunk < span.end;
         chunk += CHUNK_SPAN) {
        size_t first = 0, end = list_chunk(reader, chunk);
        while (first < end && reader->blocks[first].start < span.start)
            first++;
        while (first < end && reader->blocks[end - 1].start >= span.end)
            end--;
        if (first < end)
            take(context, reader->blocks + first, end - first);
    }
}

void shadow_reader_list(struct shadow_reader *reader, struct span span, live_blocks_taker *take,
                        void *context)
{
    span.end = MIN(span.end, UINT64_C(1) << SHADOW_PLANE_SHIFT);
    for (uint64_t start = span.start, end; start < span.end; start = end) {
        load_group(reader, start & -GROUP_SPAN);
        uint64_t step = reader->has_leaves ? SHADOW_LEAF_SPAN : GROUP_SPAN;
        end = MIN(span.end, (start | (step - 1)) + 1);
        if (reader->has_leaves)
            list_in_leaf(reader, (struct span){start, end}, take, context);
    }
}

size_t shadow_reader_count(struct shadow_reader *reader, struct span leaf)
{
    load_group(reader, leaf.start & -GROUP_SPAN);
    read_leaves(reader, leaf);
    size_t count = 0;
    for (const struct leaf_copy *copy = reader->copies; copy < reader->copies + SHADOW_PLANES;
         copy++)
        for (const uint32_t *heads = copy->leaf.small;
             heads < copy->leaf.small + SHADOW_LEAF_ENTRIES; heads += CHUNK_ENTRIES) {
            if (!is_read(copy, heads))
                continue;
            for (size_t i = 0; i < CHUNK_ENTRIES; i++)
                count += heads[i] & SHADOW_LIVE;
        }
    for (uint64_t chunk = leaf.start; chunk < leaf.end; chunk += CHUNK_SPAN)
        count += list_large(reader, chunk);
    return count;
}

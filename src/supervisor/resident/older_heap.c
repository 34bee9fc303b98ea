#include "supervisor/resident/older_heap.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/compare.h"
#include "ledger/shadow_layout.h"
#include "scan/shadow_copy.h"
#include "scan/walk/heap_walk.h"
#include "supervisor/resident/breakdown.h"

enum { REST_PER_COST = 100, REST_WHEN_OUTDATED = 10 };

static void copy_recorded(struct block_table *table, const struct breakdown_source *source)
{
    const struct image *image = source->image;
    struct held_process process = {.shadow_root = image->addresses.shadow,
                                   .site_base = image->site_base};
    g_autoptr(GArray) excused = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    /* A sample says nothing of the other blocks. Sites may have come since the image was read. */
    if (process.shadow_root && !source->sample_interval)
        shadow_copy(table, source->space, &process, SHADOW_MAX_SITE, excused);
}

/* Empties the blocks that have a site. */
static void drop_recorded(const struct block_table *blocks, const struct block_table *recorded)
{
    for (uint32_t block = 0, other = 0; block < blocks->count && other < recorded->count;) {
        uint64_t start = blocks->starts[block], other_start = recorded->starts[other];
        if (start == other_start && recorded->sites[other])
            blocks->sizes[block] = 0;
        block += start <= other_start;
        other += other_start <= start;
    }
}

/* As struct span, in order. Spans that touch are asked about together. */
static GArray *list_present(const struct address_space *space, const GArray *spans)
{
    g_autoptr(GArray) joined = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (guint i = 0; i < spans->len; i++)
        spans_append(joined, g_array_index(spans, struct span, i));
    GArray *present = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (guint i = 0; i < joined->len; i++) {
        g_autoptr(GArray) parts =
            address_space_pages(space, g_array_index(joined, struct span, i), PAGES_PRESENT);
        g_array_append_vals(present, parts->data, parts->len);
    }
    return present;
}

static uint64_t total_of(const GArray *spans)
{
    uint64_t total = 0;
    for (guint i = 0; i < spans->len; i++)
        total +=
            g_array_index(spans, struct span, i).end - g_array_index(spans, struct span, i).start;
    return total;
}

static uint64_t overlap(const struct block_table *blocks, const GArray *spans)
{
    uint64_t total = 0;
    for (uint32_t block = 0, i = 0; block < blocks->count && i < spans->len;) {
        struct span own = {blocks->starts[block], blocks->starts[block] + blocks->sizes[block]};
        struct span span = g_array_index(spans, struct span, i);
        total += span_overlap(own, span);
        block += own.end <= span.end;
        i += span.end < own.end;
    }
    return total;
}

static uint64_t python_arenas(const struct address_space *space, const GArray *regions)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    for (guint i = 0; i < regions->len; i++)
        if (g_array_index(regions, struct heap_region, i).kind == HEAP_KIND_PYTHON)
            g_array_append_val(spans, g_array_index(regions, struct heap_region, i).span);
    g_autoptr(GArray) present = list_present(space, spans);
    return total_of(present);
}

static void walk_heap(struct older_heap *older, const struct breakdown_source *source,
                      const GArray *regions, const uint64_t *parts)
{
    CLEANUP(heap_walk_deinit) struct heap_walk walk = {0};
    CLEANUP(block_table_deinit) struct block_table blocks = {0};
    CLEANUP(block_table_deinit) struct block_table recorded = {0};
    /* Before and after, or what is allocated or freed meanwhile would pass for older. */
    copy_recorded(&recorded, source);
    heap_walk_init(&walk, &blocks, source->space, NULL);
    drop_recorded(&blocks, &recorded);
    block_table_deinit(&recorded);
    copy_recorded(&recorded, source);
    drop_recorded(&blocks, &recorded);
    g_autoptr(GArray) present = list_present(source->space, walk.spans);
    if (address_space_is_gone(source->space))
        return;
    older->is_whole = source->allocator == HEAP_KIND_GLIBC && !walk.problems[HEAP_NOT_FOUND] &&
                      !walk.problems[HEAP_OTHER_ALLOCATOR];
    older->blocks =
        excess(overlap(&blocks, present), source->sample_interval ? parts[RESIDENT_HEAP] : 0);
    uint64_t explained = total_of(present) + python_arenas(source->space, regions);
    older->other =
        older->is_whole ? excess(parts[RESIDENT_HEAP] + parts[RESIDENT_ALLOCATOR], explained) : 0;
}

static void move(uint64_t *parts, enum resident_part to, uint64_t bytes)
{
    bytes = MIN(bytes, parts[RESIDENT_ALLOCATOR]);
    parts[RESIDENT_ALLOCATOR] -= bytes;
    parts[to] += bytes;
}

void older_heap_apply(struct older_heap *older, const struct breakdown_source *source,
                      const GArray *regions, bool must_walk, struct resident *resident)
{
    const struct image *image = source->image;
    if (!(image->flags & LEDGER_IMAGE_ATTACHED))
        return;
    bool is_outdated = older->blocks + older->other > resident->parts[RESIDENT_ALLOCATOR];
    uint64_t rest_ns = older->cost_ns * (is_outdated ? REST_WHEN_OUTDATED : REST_PER_COST);
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    if (must_walk || start_ns >= older->walked_ns + rest_ns) {
        walk_heap(older, source, regions, resident->parts);
        older->walked_ns = clock_ns(CLOCK_MONOTONIC);
        older->cost_ns = older->walked_ns - start_ns;
    }
    move(resident->parts, RESIDENT_MAPPINGS, older->other);
    move(resident->parts, RESIDENT_HEAP, older->blocks);
    if (older->is_whole && !(image->flags & LEDGER_IMAGE_OWN_MALLOC))
        resident->has_unbooked = false;
}

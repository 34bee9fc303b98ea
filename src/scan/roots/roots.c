#include "scan/roots/roots.h"

#include "base/compare.h"
#include "ledger/layout.h"
#include "scan/roots/kernel_roots.h"
#include "scan/roots/musl_roots.h"
#include "scan/roots/python_roots.h"
#include "scan/roots/thread_roots.h"

enum { MOST_FORKS = 4096, MOST_MAPPINGS = 1 << 24, MOST_REGIONS = 1 << 24 };

static void read_mappings(const struct address_space *space, const struct held_process *process,
                          GArray *spans)
{
    uint64_t array = 0;
    uint32_t last = 0;
    address_space_read(space, process->mappings_at, &array, sizeof array);
    address_space_read(space, process->last_mapping_at, &last, sizeof last);
    size_t count = MIN(last, MOST_MAPPINGS) + 1;
    g_autofree struct ledger_mapping *mappings = g_new(struct ledger_mapping, count);
    address_space_read(space, array, mappings, count * sizeof *mappings);
    for (size_t i = 0; i < count; i++) {
        struct span span = {mappings[i].start, mappings[i].end};
        if (span.start < span.end && mappings[i].site)
            g_array_append_val(spans, span);
    }
}

/* A forked child also has those of its ancestors. */
static GArray *list_mappings(const struct address_space *space, const struct root_sources *sources)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    if (sources->mappings)
        return g_array_append_vals(spans, sources->mappings->data, sources->mappings->len);
    if (sources->has_unknown_blocks)
        return g_array_append_vals(spans, &(struct span){0, UINT64_MAX}, 1);
    struct held_process process = *sources->process;
    for (int i = 0; i < MOST_FORKS; i++) {
        read_mappings(space, &process, spans);
        if (!process.parent || !address_space_read(space, process.parent, &process, sizeof process))
            break;
    }
    /* shmat() has no hook. */
    for (guint i = 0; i < space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&space->map, i);
        if (g_str_has_prefix(area->name, "/SYSV"))
            g_array_append_vals(spans, &(struct span){area->start, area->end}, 1);
    }
    g_array_sort(spans, compare_leading_numbers);
    return spans;
}

/* Reading a device has effects, and reading a whole database takes long. Protection is no sign,
 * since it may have come after the writing. */
static bool may_hold_pointers(const struct smaps_area *area, const struct root_sources *sources)
{
    if (g_str_equal(area->name, "[stack]") || g_str_has_prefix(area->name, "[v"))
        return false;
    if (smaps_is_memory(area) || !area->inode)
        return true;
    return area->writable && !sources->has_unknown_blocks &&
           (g_str_has_prefix(area->name, "/dev/shm/") ||
            (!area->shared && !g_str_has_prefix(area->name, "/dev/")));
}

static bool is_arena(const struct pointers *pointers, const struct root_sources *sources,
                     struct span mapping)
{
    return sources->has_own_malloc && !sources->has_unknown_blocks &&
           block_table_starts_in(pointers->blocks, mapping);
}

static void link_touched(struct pointers *pointers, struct span span)
{
    g_autoptr(GArray) parts = address_space_pages(pointers->space, span, PAGES_TOUCHED);
    for (guint i = 0; i < parts->len; i++)
        pointers_link_between_blocks(pointers, g_array_index(parts, struct span, i));
}

static void add_mappings(struct pointers *pointers, const struct root_sources *sources)
{
    g_autoptr(GArray) spans = list_mappings(pointers->space, sources);
    const GArray *areas = pointers->space->map.areas;
    uint64_t done = 0;
    for (guint i = 0, next = 0; i < areas->len; i++) {
        const struct smaps_area *area = &g_array_index(areas, struct smaps_area, i);
        for (; next < spans->len; next++) {
            struct span span = g_array_index(spans, struct span, next);
            struct span part = span_within(span, (struct span){MAX(done, area->start), area->end});
            if (part.start < part.end && may_hold_pointers(area, sources) &&
                !is_arena(pointers, sources, span))
                link_touched(pointers, part);
            if (span.end > area->end) {
                done = span.start < area->end ? area->end : done;
                break;
            }
            done = MAX(done, span.end);
        }
    }
    /* As one root: an arena of objects is spread over many. */
    graph_end_root(pointers->graph, (struct holder){.kind = HOLDER_MAPPING});
}

static void add_unjudged(struct pointers *pointers, const struct root_sources *sources,
                         enum holder_kind kind)
{
    const struct block_table *blocks = pointers->blocks;
    for (uint32_t block = 0; block < blocks->count; block++)
        if (kind == HOLDER_UNBOOKED ? !blocks->sites[block]
                                    : sources->runtime_sites[blocks->sites[block]])
            graph_add_edge(pointers->graph, block);
    graph_end_root(pointers->graph, (struct holder){.kind = kind});
}

static void add_annotations(struct pointers *pointers, const struct root_sources *sources)
{
    const struct held_annotations *annotations = sources->annotations;
    for (uint64_t i = 0; i < MIN(annotations->region_count, MOST_REGIONS); i++) {
        struct span region;
        address_space_read(pointers->space, annotations->regions + i * sizeof region, &region,
                           sizeof region);
        pointers_link(pointers, region);
    }
    for (guint i = 0; i < sources->excused->len; i++)
        pointers_link_value(pointers, g_array_index(sources->excused, uint64_t, i));
    graph_end_root(pointers->graph, (struct holder){.kind = HOLDER_ANNOTATION});
}

void roots_add(struct pointers *pointers, const struct root_sources *sources)
{
    thread_roots_add_storage(pointers, sources);
    thread_roots_add_stacks(pointers, sources);
    add_mappings(pointers, sources);
    kernel_roots_add(pointers);
    add_annotations(pointers, sources);
    python_roots_link(pointers, sources->python);
    musl_roots_link_inner_blocks(pointers, sources);
    add_unjudged(pointers, sources, HOLDER_RUNTIME);
    add_unjudged(pointers, sources, HOLDER_UNBOOKED);
}

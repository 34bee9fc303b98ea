#include "supervisor/resident/page_census.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "process/procfs/page_scan.h"
#include "process/procfs/survey.h"
#include "profile/resident.h"
#include "supervisor/resident/page_shares.h"

enum {
    /* Pages are looked at soon after their blocks, so that a new block does not seem untouched. */
    WINDOW_SIZE = 4 << 20,
    NOTABLE_LOSS = 1 << 20,
    NOTABLE_LOSS_DIVISOR = 32,
};

/* Parts of one stretch of addresses, as struct span. */
struct parts {
    GArray *spans;
    guint next;
};

struct page_runs {
    const struct address_space *space;
    uint64_t size, end;
    struct parts resident, touched;
};

static void window_deinit(struct page_runs *window)
{
    g_clear_pointer(&window->resident.spans, g_array_unref);
    g_clear_pointer(&window->touched.spans, g_array_unref);
}

static void load_window(struct page_runs *window, uint64_t start)
{
    /* A block may reserve terabytes. */
    bool was_empty = window->size && window->end == start && !window->touched.spans->len;
    window->size = was_empty ? 2 * window->size : WINDOW_SIZE;
    window->end = start + window->size;
    window_deinit(window);
    g_autoptr(GArray) runs = page_scan(window->space->pages_fd, start, window->end,
                                       PAGE_KIND_PRESENT | PAGE_KIND_SWAPPED | PAGE_KIND_ZERO);
    /* Before Linux 6.7, the shared page of zeros passes for resident. */
    struct span span = {start, runs ? start : window->end};
    window->resident = (struct parts){address_space_pages(window->space, span, PAGES_PRESENT), 0};
    window->touched = (struct parts){address_space_pages(window->space, span, PAGES_TOUCHED), 0};
    for (guint i = 0; runs && i < runs->len; i++) {
        const struct page_run *run = &g_array_index(runs, struct page_run, i);
        span = (struct span){run->start, run->end};
        if (!(run->kinds & PAGE_KIND_ZERO))
            g_array_append_val(window->touched.spans, span);
        if (run->kinds == PAGE_KIND_PRESENT)
            g_array_append_val(window->resident.spans, span);
    }
}

/* The first that ends above the address, or an empty one at the window's end. */
static struct span next_part(const struct page_runs *window, struct parts *parts, uint64_t address)
{
    for (; parts->next < parts->spans->len; parts->next++)
        if (g_array_index(parts->spans, struct span, parts->next).end > address)
            return g_array_index(parts->spans, struct span, parts->next);
    return (struct span){window->end, window->end};
}

static struct presence_run run_at(void *context, uint64_t address)
{
    struct page_runs *window = context;
    if (address >= window->end)
        load_window(window, address & -(uint64_t)getpagesize());
    struct span resident = next_part(window, &window->resident, address);
    struct span touched = next_part(window, &window->touched, address);
    if (span_holds(resident, address))
        return (struct presence_run){PRESENCE_RESIDENT, resident.end};
    if (span_holds(touched, address))
        return (struct presence_run){PRESENCE_SWAPPED, MIN(touched.end, resident.start)};
    return (struct presence_run){PRESENCE_UNTOUCHED, MIN(touched.start, resident.start)};
}

uint64_t page_census_list_runs(const struct address_space *space, struct span span, GArray *runs)
{
    CLEANUP(window_deinit) struct page_runs window = {.space = space};
    uint64_t resident = 0;
    while (span.start < span.end) {
        struct presence_run run = run_at(&window, span.start);
        run.end = MIN(run.end, span.end);
        g_array_append_val(runs, run);
        resident += run.presence == PRESENCE_RESIDENT ? run.end - span.start : 0;
        span.start = run.end;
    }
    return resident;
}

static void add_blocks(void *shares, const struct live_block *blocks, size_t count)
{
    page_shares_add(shares, blocks, count);
}

static void walk_regions(const struct address_space *space, const struct image *image,
                         const GArray *regions, bool knows_pinned, struct page_shares *shares)
{
    struct shadow_reader *reader =
        shadow_reader_create(space, image->addresses.shadow, image->site_base);
    for (guint i = 0; i < regions->len; i++) {
        struct heap_region region = g_array_index(regions, struct heap_region, i);
        /* Unknown blocks would pass for free memory. */
        region.kind = knows_pinned ? region.kind : HEAP_KIND_NONE;
        page_shares_begin_region(shares, region);
        shadow_reader_list(reader, region.span, add_blocks, shares);
        page_shares_end_region(shares);
    }
    shadow_reader_destroy(reader);
}

/* A block that was unmapped between the look at the shadow and that at its pages seems untouched.
 */
static bool has_shrunk(uint32_t pid, uint64_t before)
{
    uint64_t after = 0;
    return !survey_resident(pid, &after) ||
           excess(before, after) > MAX(NOTABLE_LOSS, before / NOTABLE_LOSS_DIVISOR);
}

static int compare_sites(gconstpointer left, gconstpointer right)
{
    uint32_t a = ((const struct waste *)left)->site.index;
    uint32_t b = ((const struct waste *)right)->site.index;
    return (a > b) - (a < b);
}

GArray *page_census_take(const struct breakdown_source *source, const GArray *regions,
                         struct resident *resident, struct page_census *census)
{
    const struct image *image = source->image;
    uint64_t before = 0;
    if (!image->addresses.shadow || !regions->len ||
        (resident->live > NOTABLE_LOSS && !survey_resident(source->pid, &before)))
        return NULL;
    /* Blocks that were inherited, or made while paused, are in the shadow. */
    bool knows_pinned = !(image->flags & (LEDGER_IMAGE_ATTACHED | LEDGER_IMAGE_OWN_MALLOC)) &&
                        !image->losses && !source->sample_interval &&
                        source->allocator != HEAP_KIND_NONE;
    CLEANUP(window_deinit) struct page_runs window = {.space = source->space};
    CLEANUP(page_shares_deinit)
    struct page_shares shares = {run_at, &window, (uint64_t)getpagesize(),
                                 .sample_interval = source->sample_interval};
    page_shares_init(&shares);
    walk_regions(source->space, image, regions, knows_pinned, &shares);
    if (address_space_is_gone(source->space) ||
        (shares.untouched > NOTABLE_LOSS && has_shrunk(source->pid, before)))
        return NULL;

    uint64_t *parts = resident->parts;
    uint64_t missed = excess(parts[RESIDENT_HEAP], excess(resident->live, shares.untouched));
    parts[RESIDENT_HEAP] -= missed;
    parts[RESIDENT_ALLOCATOR] += missed;
    *census = (struct page_census){.knows_pinned = knows_pinned,
                                   .elapsed_ns = resident->elapsed_ns,
                                   .resident = resident_total(resident) - parts[RESIDENT_RECORDER],
                                   .live = resident->live,
                                   .pinned = shares.pinned,
                                   .untouched = shares.untouched};
    for (size_t kind = 0; kind < G_N_ELEMENTS(shares.idle); kind++)
        census->releasable += slabs_releasable(kind, shares.idle[kind], image->peak[LEDGER_HEAP]);
    g_array_sort(shares.wastes, compare_sites);
    return g_array_ref(shares.wastes);
}

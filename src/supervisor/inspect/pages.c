#include "supervisor/inspect/pages.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "profile/resident.h"
#include "supervisor/resident/page_census.h"

#include <unistd.h>

enum { BATCH = 1024 };

static struct span pages_of(struct span span)
{
    uint64_t size = (uint64_t)getpagesize();
    return (struct span){span.start & -size, (span.end + size - 1) & -size};
}

/* Returns how much of the heap is resident. */
static uint64_t list_runs(struct inspected_pages *pages, const struct address_space *space)
{
    uint64_t resident = 0, done = 0;
    pages->runs = g_array_new(FALSE, FALSE, sizeof(struct presence_run));
    for (guint i = 0; i < pages->walk->spans->len; i++) {
        struct span span = pages_of(g_array_index(pages->walk->spans, struct span, i));
        span.start = MAX(span.start, done);
        resident += page_census_list_runs(space, span, pages->runs);
        done = span.end;
    }
    g_array_append_vals(pages->runs, &(struct presence_run){PRESENCE_UNTOUCHED, UINT64_MAX}, 1);
    return resident;
}

void inspected_pages_init(struct inspected_pages *pages, uint32_t pid, const struct heap_walk *walk,
                          uint32_t threads)
{
    *pages = (struct inspected_pages){.walk = walk};
    CLEANUP(address_space_close) struct address_space space = {0};
    struct error ignored;
    if (!address_space_open(&space, pid, &ignored) ||
        !breakdown_measure_unrecorded(&space, threads, &pages->resident))
        return;
    uint64_t *parts = pages->resident.parts;
    uint64_t heap = list_runs(pages, &space);
    uint64_t anonymous = parts[RESIDENT_ALLOCATOR];
    parts[RESIDENT_ALLOCATOR] = heap;
    /* A mapped chunk may have been taken for part of the stack below it. */
    parts[RESIDENT_STACKS] = excess(parts[RESIDENT_STACKS], excess(heap, anonymous));
    bool is_whole = true;
    for (size_t kind = 0; kind < HEAP_PROBLEM_KINDS; kind++)
        is_whole &= !walk->problems[kind];
    parts[is_whole ? RESIDENT_MAPPINGS : RESIDENT_OTHER] += excess(anonymous, heap);
    if (address_space_is_gone(&space))
        inspected_pages_deinit(pages);
}

void inspected_pages_deinit(struct inspected_pages *pages)
{
    g_clear_pointer(&pages->runs, g_array_unref);
}

static struct presence_run run_at(void *context, uint64_t address)
{
    struct inspected_pages *pages = context;
    while (g_array_index(pages->runs, struct presence_run, pages->next).end <= address)
        pages->next++;
    return g_array_index(pages->runs, struct presence_run, pages->next);
}

static void share_out(struct page_shares *shares, const struct heap_walk *walk,
                      const struct block_table *blocks)
{
    for (uint32_t i = 0, block = 0; i < walk->spans->len; i++) {
        struct span span = g_array_index(walk->spans, struct span, i);
        page_shares_begin_region(shares, (struct heap_region){span, HEAP_KIND_GLIBC});
        for (size_t count = BATCH; count == BATCH;) {
            struct live_block batch[BATCH];
            for (count = 0;
                 count < BATCH && block < blocks->count && blocks->starts[block] < span.end;
                 block++)
                batch[count++] = (struct live_block){blocks->starts[block], blocks->sizes[block],
                                                     .site = blocks->sites[block]};
            page_shares_add(shares, batch, count);
        }
        page_shares_end_region(shares);
    }
}

void inspected_pages_add(struct inspected_pages *pages, const struct block_table *blocks,
                         struct process_id process, struct profile *profile)
{
    if (!pages->runs)
        return;
    CLEANUP(page_shares_deinit)
    struct page_shares shares = {run_at, pages, .page_size = (uint64_t)getpagesize()};
    page_shares_init(&shares);
    share_out(&shares, pages->walk, blocks);
    for (guint i = 0; i < shares.wastes->len; i++) {
        struct waste waste = g_array_index(shares.wastes, struct waste, i);
        waste.moment = WASTE_AT_END;
        profile_add_waste(profile, waste);
    }
    struct resident *resident = &pages->resident;
    uint64_t *parts = resident->parts;
    resident->process = process;
    resident->live = pages->walk->live_bytes;
    parts[RESIDENT_HEAP] = MIN(excess(resident->live, shares.untouched), parts[RESIDENT_ALLOCATOR]);
    parts[RESIDENT_ALLOCATOR] -= parts[RESIDENT_HEAP];
    profile_add_resident(profile, *resident);
    profile_add_page_census(profile,
                            (struct page_census){.process = process,
                                                 .moment = WASTE_AT_END,
                                                 .knows_pinned = true,
                                                 .live = resident->live,
                                                 .resident = resident_total(resident),
                                                 .releasable = shares.idle[HEAP_KIND_GLIBC],
                                                 .pinned = shares.pinned,
                                                 .untouched = shares.untouched});
}

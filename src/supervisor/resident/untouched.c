#include "supervisor/resident/untouched.h"

#include "ledger/shadow_layout.h"

enum { MOST_READS = 8192, ENTRIES_IN_READ = 512, LEAF_SPAN = 1 << SHADOW_LEAF_SHIFT };
enum { MOST_READS_FOR_AREA = 512, LARGEST_PADDING = 2 << 20 };

static bool read_shadow(struct untouched *untouched, uint64_t address, void *copy, size_t size)
{
    if (untouched->reads_left && address_space_read(untouched->pages->space, address, copy, size)) {
        untouched->reads_left--;
        return true;
    }
    untouched->reads_left = 0;
    return false;
}

static uint64_t read_word(struct untouched *untouched, uint64_t array, uint64_t index)
{
    uint64_t word = 0;
    return array && read_shadow(untouched, array + index * sizeof word, &word, sizeof word) ? word
                                                                                            : 0;
}

/* Small blocks of the fine planes do not matter: none covers a page. */
static uint64_t find_leaf(struct untouched *untouched, uint64_t address)
{
    uint64_t key = shadow_coarse_key(address);
    uint64_t branch = read_word(untouched, untouched->branches, key >> SHADOW_BRANCH_SHIFT);
    return read_word(untouched, branch, (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES);
}

static struct span block_of(struct untouched *untouched, uint64_t granule, uint64_t entry)
{
    uint64_t size = entry >> 32, next = granule + SHADOW_GRANULE;
    if (entry & SHADOW_HUGE)
        size |=
            read_word(untouched, find_leaf(untouched, next), next % LEAF_SPAN / SHADOW_GRANULE) >>
            32 << 32;
    return (struct span){granule + (entry & SHADOW_PLACE), granule + (entry & SHADOW_PLACE) + size};
}

/* A search downwards for the blocks that reach into a gap. */
struct search {
    struct span gap;
    bool found, finished;
};

/* What was inherited or allocated while paused is no part of the live heap. */
static void note_block(struct untouched *untouched, struct search *search, uint64_t granule,
                       uint64_t entry)
{
    struct span block = block_of(untouched, granule, entry);
    bool is_own = shadow_entry_site(entry) > untouched->site_base;
    if (!search->found) {
        untouched->latest = block;
        untouched->latest_is_own = is_own;
    }
    search->found = true;
    untouched->blocks_seen++;
    search->finished = block.start <= search->gap.start;
    untouched->bytes += is_own ? span_overlap(block, search->gap) : 0;
}

static void search_leaf(struct untouched *untouched, struct search *search, struct span range)
{
    uint64_t leaf = find_leaf(untouched, range.start), base = range.start & -(uint64_t)LEAF_SPAN;
    uint64_t lowest = (range.start - base) / SHADOW_GRANULE, entries[ENTRIES_IN_READ];
    /* One look at the whole range serves all the pages that are asked about below. */
    uint64_t end = (range.end - base) / SHADOW_GRANULE, top = leaf + end * sizeof *entries;
    if (!leaf ||
        page_window_find(untouched->pages, leaf + lowest * sizeof *entries, top, true) == top)
        return;
    for (uint64_t first; end > lowest && !search->finished; end = first) {
        first = MAX(lowest, (end - 1) / ENTRIES_IN_READ * ENTRIES_IN_READ);
        uint64_t address = leaf + first * sizeof *entries, size = (end - first) * sizeof *entries;
        if (page_window_find(untouched->pages, address, address + size, true) == address + size)
            continue;
        if (!read_shadow(untouched, address, entries, size))
            return;
        for (uint64_t i = end; i-- > first && !search->finished;)
            if (entries[i - first] & SHADOW_LIVE)
                note_block(untouched, search, base + i * SHADOW_GRANULE, entries[i - first]);
    }
}

static void add_gap(struct untouched *untouched, struct span gap)
{
    struct search search = {.gap = gap};
    struct span earlier = untouched->latest_is_own ? untouched->latest : (struct span){0};
    uint64_t lowest = (gap.start - MIN(gap.start, untouched->reach)) & -(uint64_t)LEAF_SPAN;
    lowest = MAX(lowest, untouched->searched);
    for (uint64_t end = gap.end, start; end > lowest && !search.finished && untouched->reads_left;
         end = start) {
        start = MAX(lowest, (end - 1) & -(uint64_t)LEAF_SPAN);
        search_leaf(untouched, &search, (struct span){start, end});
    }
    if (!search.finished)
        untouched->bytes += span_overlap(earlier, gap);
    untouched->searched = gap.end;
}

struct untouched untouched_start(struct page_window *pages, uint64_t branches, uint32_t site_base)
{
    return (struct untouched){.pages = pages,
                              .branches = branches,
                              .site_base = site_base,
                              .reads_left = branches ? MOST_READS : 0};
}

uint64_t untouched_room_of_blocks(const struct untouched *untouched, struct span area,
                                  struct span earlier)
{
    struct untouched search = untouched_start(untouched->pages, untouched->branches, 0);
    search.reads_left = MIN(search.reads_left, MOST_READS_FOR_AREA);
    search.searched = area.start;
    search.latest = earlier;
    search.latest_is_own = true;
    add_gap(&search, area);
    /* An aligned block has padding of up to a huge page, which one touch can make resident. */
    return search.reads_left ? search.bytes + search.blocks_seen * LARGEST_PADDING : UINT64_MAX;
}

bool untouched_add(struct untouched *untouched, const struct smaps_area *area, uint64_t reach)
{
    untouched->reach = reach;
    untouched->searched = area->start;
    if (!area->resident)
        add_gap(untouched, (struct span){area->start, area->end});
    uint64_t absent = area->end - area->start - area->resident;
    for (struct span gap = {.end = area->start};
         absent && untouched->searched < area->end && untouched->reads_left;) {
        gap.start = page_window_find(untouched->pages, gap.end, area->end, false);
        gap.end = page_window_find(untouched->pages, gap.start, area->end, true);
        absent -= MIN(absent, gap.end - gap.start);
        add_gap(untouched, gap);
    }
    add_gap(untouched, (struct span){area->end, area->end});
    return untouched->latest.end > area->start || !untouched->reads_left;
}

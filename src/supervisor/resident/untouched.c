#include "supervisor/resident/untouched.h"

#include "ledger/shadow_layout.h"

enum { MOST_READS = 8192, WORDS_IN_READ = 1024, LEAF_SPAN = SHADOW_LEAF_SPAN };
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

static uint64_t find_leaf(struct untouched *untouched, uint64_t address)
{
    uint64_t key = shadow_coarse_key(address);
    uint64_t branch = read_word(untouched, untouched->branches, key >> SHADOW_BRANCH_SHIFT);
    return read_word(untouched, branch, (key >> SHADOW_LEAF_SHIFT) % SHADOW_BRANCH_LEAVES);
}

/* A search downwards for the blocks that reach into a gap. */
struct search {
    struct span gap;
    uint32_t granule; /* That of the small blocks or of the large ones. */
    bool found, finished;
};

/* What was inherited or allocated while paused is no part of the live heap. */
static void note_block(struct untouched *untouched, struct search *search, uint64_t leaf,
                       uint64_t base, const uint32_t *entry)
{
    uint64_t start = base + shadow_head_place(*entry, search->granule);
    uint32_t extra = 0;
    if (shadow_has_extra(*entry))
        read_shadow(untouched,
                    leaf + offsetof(struct shadow_leaf, extras) +
                        shadow_index(start, SHADOW_GRANULE) * sizeof extra,
                    &extra, sizeof extra);
    struct shadow_block block = shadow_unpack(
        *entry, search->granule == SHADOW_LARGE ? entry[1] : shadow_head_size(*entry), extra);
    struct span span = {start, start + block.size};
    bool is_own = block.site > untouched->site_base;
    if (!search->found) {
        untouched->latest = span;
        untouched->latest_is_own = is_own;
    }
    search->found = true;
    untouched->blocks_seen++;
    search->finished = start <= search->gap.start;
    untouched->bytes += is_own ? span_overlap(span, search->gap) : 0;
}

static void search_leaf(struct untouched *untouched, struct search *search, struct span range)
{
    bool is_large = search->granule == SHADOW_LARGE;
    uint64_t leaf = find_leaf(untouched, range.start), base = range.start & -(uint64_t)LEAF_SPAN;
    uint64_t array = leaf + (is_large ? offsetof(struct shadow_leaf, large) : 0);
    uint32_t words[WORDS_IN_READ],
        width = is_large ? sizeof(struct shadow_large) / sizeof *words : 1;
    uint64_t lowest = (range.start - base) / search->granule * width;
    uint64_t end = (range.end - base) / search->granule * width, top = array + end * sizeof *words;
    /* One look at the whole range serves all the pages that are asked about below. */
    if (!leaf ||
        page_window_find(untouched->pages, array + lowest * sizeof *words, top, true) == top)
        return;
    for (uint64_t first; end > lowest && !search->finished; end = first) {
        first = MAX(lowest, (end - 1) / WORDS_IN_READ * WORDS_IN_READ);
        uint64_t address = array + first * sizeof *words, size = (end - first) * sizeof *words;
        if (page_window_find(untouched->pages, address, address + size, true) == address + size)
            continue;
        if (!read_shadow(untouched, address, words, size))
            return;
        for (uint64_t i = end; i > first && !search->finished;) {
            i -= width;
            if (words[i - first] & SHADOW_LIVE)
                note_block(untouched, search, leaf, base + i / width * search->granule,
                           &words[i - first]);
        }
    }
}

static void search_down(struct untouched *untouched, struct search *search, uint64_t lowest)
{
    for (uint64_t end = search->gap.end, start;
         end > lowest && !search->finished && untouched->reads_left; end = start) {
        start = MAX(lowest, (end - 1) & -(uint64_t)LEAF_SPAN);
        search_leaf(untouched, search, (struct span){start, end});
    }
}

/* Small blocks do not matter here: none covers a page. */
static void add_gap(struct untouched *untouched, struct span gap)
{
    struct search search = {gap, .granule = SHADOW_LARGE};
    struct span earlier = untouched->latest_is_own ? untouched->latest : (struct span){0};
    uint64_t lowest = (gap.start - MIN(gap.start, untouched->reach)) & -(uint64_t)LEAF_SPAN;
    search_down(untouched, &search, MAX(lowest, untouched->searched));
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
    search_down(&search, &(struct search){area, .granule = SHADOW_GRANULE}, area.start);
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
    struct search small = {{area->end, area->end}, .granule = SHADOW_GRANULE};
    if (untouched->latest.end <= area->start)
        search_down(untouched, &small, area->start);
    return small.found || untouched->latest.end > area->start || !untouched->reads_left;
}

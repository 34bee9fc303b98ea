#include "supervisor/resident/breakdown.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "process/procfs/page_scan.h"
#include "process/procfs/proc_file.h"
#include "process/procfs/proc_status.h"
#include "process/procfs/smaps_scan.h"
#include "scan/hold/musl_threads.h"
#include "supervisor/resident/untouched.h"

#include <fcntl.h>
#include <string.h>

enum {
    MOST_MAPPINGS = 1 << 20,
    SPARE_WINDOWS = 8192, /* For gaps, beyond the resident pages themselves. */
    LARGEST_GUARD = 1 << 20,
    USUAL_STACK_SIZE = 8 << 20,
    USUAL_MUSL_STACK_SIZE = 132 << 10,
    GLIBC_ARENA_ALIGNMENT = 64 << 20,
    WORTH_SPLITTING = 16 << 20,
};

struct census {
    const struct breakdown_source *source;
    struct address_space *space;
    struct page_window pages;
    struct untouched untouched;
    struct span recorder;
    GArray *mappings; /* struct ledger_mapping, in order of address. */
    uint32_t next_mapping;
    GHashTable *musl_stacks; /* NULL under glibc. */
    bool knows_all_blocks;
    bool may_have_guards; /* Of the kind that leaves an area in one piece. */
    /* The file that the walk is in, or has just left. */
    const struct smaps_area *module;
    bool module_has_code;
    uint64_t *parts;
    GArray *regions;
    GArray *claims; /* struct heap_region: those parts of an area that are not like the rest. */
};

static void read_recorder(struct census *census)
{
    const struct ledger_addresses *addresses = &census->source->image->addresses;
    uint64_t size = 0, array = 0;
    if (address_space_read(census->space, addresses->region_size, &size, sizeof size))
        census->recorder = (struct span){addresses->region, addresses->region + size};
    uint32_t count = 0;
    if (!address_space_read(census->space, addresses->mapping_count, &count, sizeof count) ||
        !count || count >= MOST_MAPPINGS ||
        !address_space_read(census->space, addresses->mappings, &array, sizeof array))
        return;
    GArray *mappings = g_array_set_size(census->mappings, count + 1);
    if (!address_space_read(census->space, array, mappings->data,
                            mappings->len * sizeof(struct ledger_mapping)))
        g_array_set_size(mappings, 0);
    g_array_sort(mappings, compare_leading_numbers);
}

static bool lacks_recorder(const struct image *image)
{
    return image->flags >> LEDGER_IMAGE_OBSTACLE_SHIFT != 0;
}

static bool is_recorder(const struct census *census, const struct smaps_area *area)
{
    return span_overlap(census->recorder, (struct span){area->start, area->end}) ||
           (area->shared && area->inode == census->source->ledger_inode) ||
           (area->inode && strstr(area->name, "/libheapledger"));
}

/* Where the module's zeroed globals end, which the kernel may have joined to the next area. */
static uint64_t end_of_module(const struct census *census)
{
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = address_space_segments(census->space, census->module->start, segments);
    if (!count)
        return 0;
    uint64_t bias = census->module->start - (segments[0].p_vaddr & -census->pages.size);
    uint64_t end = bias + segments[count - 1].p_vaddr + segments[count - 1].p_memsz;
    return (end + census->pages.size - 1) & -census->pages.size;
}

/* Gives the part the resident pages of a range, out of what is left of the area. */
static void claim(struct census *census, struct smaps_area *rest, enum resident_part part,
                  struct span range)
{
    range = (struct span){MAX(range.start, rest->start), MIN(range.end, rest->end)};
    if (range.start >= range.end)
        return;
    struct heap_region region = {range,
                                 part == RESIDENT_ALLOCATOR ? HEAP_KIND_PYTHON : HEAP_KIND_NONE};
    g_array_append_val(census->claims, region);
    uint64_t bytes = rest->resident;
    if (bytes && range.end - range.start < rest->end - rest->start)
        bytes = MIN(bytes, page_window_present_bytes(&census->pages, range.start, range.end));
    census->parts[part] += bytes;
    rest->resident -= bytes;
    if (range.start == rest->start)
        rest->start = range.end;
}

/* Returns whether the program mapped any of the area. */
static bool claim_mappings(struct census *census, struct smaps_area *rest)
{
    bool found = false;
    for (; census->next_mapping < census->mappings->len; census->next_mapping++) {
        const struct ledger_mapping *mapping =
            &g_array_index(census->mappings, struct ledger_mapping, census->next_mapping);
        found |= mapping->site && mapping->start < rest->end && mapping->end > rest->start;
        claim(census, rest, mapping->site ? RESIDENT_MAPPINGS : RESIDENT_ALLOCATOR,
              (struct span){mapping->start, mapping->end});
        if (mapping->end > rest->end)
            break;
    }
    return found;
}

static bool is_guarded(const struct smaps_area *area, const struct smaps_area *below)
{
    return below && below->end == area->start && !below->readable && !below->inode &&
           below->end - below->start <= LARGEST_GUARD && area->start % GLIBC_ARENA_ALIGNMENT;
}

/* Unless the kernel marks stacks, it may join one to a large block above it. */
static void claim_stack(struct census *census, struct smaps_area *rest, uint64_t bottom,
                        uint64_t limit)
{
    uint64_t top = rest->no_huge_pages ? limit : MIN(limit, bottom + USUAL_STACK_SIZE);
    if (census->musl_stacks) {
        top = GPOINTER_TO_SIZE(g_hash_table_lookup(census->musl_stacks, GSIZE_TO_POINTER(bottom)));
        top = top ? top : bottom + USUAL_MUSL_STACK_SIZE;
    }
    claim(census, rest, RESIDENT_STACKS, (struct span){bottom, top});
}

/* From glibc 2.42 on, one area holds many stacks, each above a guard page. */
static void claim_stacks(struct census *census, struct smaps_area *rest,
                         const struct smaps_area *below)
{
    g_autoptr(GArray) guards =
        census->may_have_guards && rest->resident
            ? page_scan(census->space->pages_fd, rest->start, rest->end, PAGE_KIND_GUARD)
            : NULL;
    uint64_t bottom = is_guarded(rest, below) ? rest->start : 0;
    for (guint i = 0; guards && i < guards->len; i++) {
        const struct page_run *guard = &g_array_index(guards, struct page_run, i);
        if (bottom)
            claim_stack(census, rest, bottom, guard->start);
        bottom = guard->end;
    }
    if (bottom)
        claim_stack(census, rest, bottom, rest->end);
}

static bool has_arena_header(const struct census *census, uint64_t address)
{
    struct {
        uint64_t arena, previous, size, accessible;
    } header;
    return !address_space_read(census->space, address, &header, sizeof header) ||
           (header.arena && header.size && header.size % census->pages.size == 0 &&
            header.size <= header.accessible && header.accessible <= GLIBC_ARENA_ALIGNMENT);
}

/* Any large mapping may happen to be aligned like one, so its header is checked too. */
static bool is_glibc_arena(const struct census *census, const struct smaps_area *area)
{
    return area->start % GLIBC_ARENA_ALIGNMENT == 0 &&
           (area->resident < WORTH_SPLITTING || has_arena_header(census, area->start));
}

static enum heap_kind kind_of_area(const struct census *census, const struct smaps_area *area)
{
    enum heap_kind allocator = census->source->allocator;
    /* Only tcmalloc shares the break with glibc. */
    bool is_glibcs = census->source->malloc_is_glibcs &&
                     (g_str_equal(area->name, "[heap]")
                          ? allocator != HEAP_KIND_TCMALLOC
                          : area->start % GLIBC_ARENA_ALIGNMENT == 0 && area->resident &&
                                has_arena_header(census, area->start));
    return is_glibcs ? HEAP_KIND_GLIBC : allocator == HEAP_KIND_GLIBC ? HEAP_KIND_NONE : allocator;
}

static uint64_t add_region(struct census *census, struct heap_region region, uint64_t lowest)
{
    region.span.start = MAX(region.span.start, lowest);
    if (region.span.start < region.span.end)
        g_array_append_val(census->regions, region);
    return MAX(region.span.end, lowest);
}

static void add_regions(struct census *census, const struct smaps_area *area)
{
    enum heap_kind kind = kind_of_area(census, area);
    uint64_t done = area->start;
    g_array_sort(census->claims, compare_leading_numbers);
    for (guint i = 0; i < census->claims->len; i++) {
        struct heap_region claimed = g_array_index(census->claims, struct heap_region, i);
        done = add_region(census, (struct heap_region){{done, claimed.span.start}, kind}, done);
        done = add_region(census, claimed, done);
    }
    add_region(census, (struct heap_region){{done, area->end}, kind}, done);
}

static void add_anonymous(struct census *census, struct smaps_area rest,
                          const struct smaps_area *below)
{
    if (census->module_has_code && below && below->inode && below->end == rest.start)
        claim(census, &rest, is_recorder(census, below) ? RESIDENT_RECORDER : RESIDENT_GLOBALS,
              (struct span){rest.start, end_of_module(census)});
    bool is_heap = g_str_equal(rest.name, "[heap]");
    if (!claim_mappings(census, &rest) && !is_heap)
        claim_stacks(census, &rest, below);
    if (rest.start >= rest.end || (!rest.readable && !rest.resident))
        return;
    if (lacks_recorder(census->source->image) ||
        census->source->image->flags & LEDGER_IMAGE_NO_LIBC) {
        census->parts[census->source->is_walked ? RESIDENT_ALLOCATOR : RESIDENT_OTHER] +=
            rest.resident;
        return;
    }
    /* Outside its arenas, glibc maps only for a live block. */
    bool is_allocator = is_heap || is_glibc_arena(census, &rest) || !census->knows_all_blocks ||
                        census->source->image->allocator.size || census->source->has_built_in;
    /* No block is larger than the heap, so an emptied arena need not be searched whole. */
    uint64_t reach = is_allocator ? census->source->live : UINT64_MAX;
    struct span earlier = census->untouched.latest;
    bool has_blocks = untouched_add(&census->untouched, &rest, reach);
    uint64_t share = is_allocator || has_blocks ? rest.resident : 0;
    /* The kernel joins a raw mapping to the blocks beside it. */
    if (!is_allocator && share >= WORTH_SPLITTING)
        share = MIN(share, untouched_room_of_blocks(&census->untouched,
                                                    (struct span){rest.start, rest.end}, earlier));
    census->parts[RESIDENT_ALLOCATOR] += share;
    /* A thread may have asked for a stack without a guard. */
    bool is_stack = rest.no_huge_pages && census->source->image->threads > 1;
    census->parts[is_stack ? RESIDENT_STACKS : RESIDENT_OTHER] += rest.resident - share;
}

static enum resident_part part_of_file(const struct census *census, const struct smaps_area *area)
{
    static const char *const memories[] = {"/dev/zero", "/memfd:", "/SYSV", "/dev/shm/",
                                           "[anon_shmem"};
    if (census->module_has_code)
        return area->writable ? RESIDENT_GLOBALS : RESIDENT_FILES;
    for (size_t i = 0; i < G_N_ELEMENTS(memories); i++)
        if (g_str_has_prefix(area->name, memories[i]))
            return RESIDENT_MAPPINGS;
    return RESIDENT_FILES;
}

static void add_area(struct census *census, uint32_t index)
{
    const struct smaps_area *area = smaps_area(&census->space->map, index);
    if (area->inode && (!census->module || area->inode != census->module->inode || !area->offset)) {
        census->module = area;
        census->module_has_code = false;
    }
    census->module_has_code |= area->inode && area->executable;

    if (is_recorder(census, area))
        census->parts[RESIDENT_RECORDER] += area->resident;
    else if (area->inode || area->shared)
        census->parts[part_of_file(census, area)] += area->resident;
    else if (g_str_equal(area->name, "[stack]"))
        census->parts[RESIDENT_STACKS] += area->resident;
    else if (g_str_has_prefix(area->name, "[v"))
        census->parts[RESIDENT_OTHER] += area->resident;
    else {
        g_array_set_size(census->claims, 0);
        add_anonymous(census, *area, index ? area - 1 : NULL);
        if (area->readable && !lacks_recorder(census->source->image))
            add_regions(census, area);
    }
}

/* A read of memory fails once the image that it was opened in is gone. */
static bool take_census(struct census *census)
{
    const struct image *image = census->source->image;
    uint32_t pid = census->source->pid;
    struct smaps *map = &census->space->map;
    census->may_have_guards = !smaps_scan_init(map, pid);
    if ((census->may_have_guards && !smaps_init_from_fd(map, proc_open(pid, "smaps", O_RDONLY))) ||
        !(lacks_recorder(image) ? map->areas->len > 0
                                : smaps_has(map, census->source->ledger_inode, "")))
        return false;
    read_recorder(census);
    g_autoptr(GHashTable) musl_stacks = census->musl_stacks =
        image->addresses.musl_thread
            ? musl_threads_stacks(census->space, image->addresses.musl_thread)
            : NULL;
    for (uint32_t i = 0; i < map->areas->len; i++) {
        census->pages.windows_left +=
            2 + smaps_area(map, i)->resident / census->pages.size / PAGES_IN_WINDOW;
        add_area(census, i);
    }
    uint64_t word = 0;
    return lacks_recorder(image) ||
           address_space_read(census->space, image->addresses.region_size, &word, sizeof word);
}

bool breakdown_measure(const struct breakdown_source *source, struct resident *resident,
                       GArray *regions)
{
    const struct image *image = source->image;
    uint32_t unbooked = LEDGER_IMAGE_FORKED | LEDGER_IMAGE_ATTACHED | LEDGER_IMAGE_SKIPPED |
                        LEDGER_IMAGE_OWN_MALLOC;
    *resident = (struct resident){.has_unbooked = image->flags & unbooked || image->losses,
                                  .live = source->live,
                                  .high_water = status_memory_bytes(source->pid, "VmHWM")};
    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(struct ledger_mapping));
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct heap_region));
    struct census census = {.source = source,
                            .space = source->space,
                            .regions = regions,
                            .claims = claims,
                            .mappings = mappings,
                            .knows_all_blocks = !resident->has_unbooked && !source->sample_interval,
                            .parts = resident->parts};
    census.pages =
        (struct page_window){census.space, (uint64_t)getpagesize(), .windows_left = SPARE_WINDOWS};
    census.untouched = untouched_start(&census.pages, image->addresses.shadow, image->site_base);
    bool measured = take_census(&census);

    uint64_t touched = source->live - MIN(source->live, census.untouched.bytes);
    resident->parts[RESIDENT_HEAP] = MIN(touched, resident->parts[RESIDENT_ALLOCATOR]);
    resident->parts[RESIDENT_ALLOCATOR] -= resident->parts[RESIDENT_HEAP];
    /* The rest was cut from a static arena, or from a mapping that the program made for it. */
    static const enum resident_part lenders[] = {RESIDENT_GLOBALS, RESIDENT_MAPPINGS};
    for (size_t i = 0; source->has_own_malloc && i < G_N_ELEMENTS(lenders); i++) {
        uint64_t lent = MIN(touched - resident->parts[RESIDENT_HEAP], resident->parts[lenders[i]]);
        resident->parts[lenders[i]] -= lent;
        resident->parts[RESIDENT_HEAP] += lent;
    }
    return measured;
}

bool breakdown_measure_unrecorded(struct address_space *space, uint32_t threads,
                                  struct resident *resident)
{
    struct image image = {.flags = 1 << LEDGER_IMAGE_OBSTACLE_SHIFT, .threads = threads};
    return breakdown_measure(
        &(struct breakdown_source){space->pid, space, &image, .is_walked = true}, resident, NULL);
}

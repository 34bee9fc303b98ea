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

struct walk {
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

static void read_recorder(struct walk *walk)
{
    const struct ledger_addresses *addresses = &walk->source->image->addresses;
    uint64_t size = 0, array = 0;
    if (address_space_read(walk->space, addresses->region_size, &size, sizeof size))
        walk->recorder = (struct span){addresses->region, addresses->region + size};
    uint32_t count = 0;
    if (!address_space_read(walk->space, addresses->mapping_count, &count, sizeof count) ||
        !count || count >= MOST_MAPPINGS ||
        !address_space_read(walk->space, addresses->mappings, &array, sizeof array))
        return;
    GArray *mappings = g_array_set_size(walk->mappings, count + 1);
    if (!address_space_read(walk->space, array, mappings->data,
                            mappings->len * sizeof(struct ledger_mapping)))
        g_array_set_size(mappings, 0);
    g_array_sort(mappings, compare_leading_numbers);
}

static bool lacks_recorder(const struct image *image)
{
    return image->flags >> LEDGER_IMAGE_OBSTACLE_SHIFT != 0;
}

static bool is_recorder(const struct walk *walk, const struct smaps_area *area)
{
    return span_overlap(walk->recorder, (struct span){area->start, area->end}) ||
           (area->shared && area->inode == walk->source->ledger_inode) ||
           (area->inode && strstr(area->name, "/libheapledger"));
}

/* Where the module's zeroed globals end, which the kernel may have joined to the next area. */
static uint64_t end_of_module(const struct walk *walk)
{
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = address_space_segments(walk->space, walk->module->start, segments);
    if (!count)
        return 0;
    uint64_t bias = walk->module->start - (segments[0].p_vaddr & -walk->pages.size);
    uint64_t end = bias + segments[count - 1].p_vaddr + segments[count - 1].p_memsz;
    return (end + walk->pages.size - 1) & -walk->pages.size;
}

/* Gives the part the resident pages of a range, out of what is left of the area. */
static void claim(struct walk *walk, struct smaps_area *rest, enum resident_part part,
                  struct span range)
{
    range = (struct span){MAX(range.start, rest->start), MIN(range.end, rest->end)};
    if (range.start >= range.end)
        return;
    struct heap_region region = {range,
                                 part == RESIDENT_ALLOCATOR ? HEAP_KIND_PYTHON : HEAP_KIND_NONE};
    g_array_append_val(walk->claims, region);
    uint64_t bytes = rest->resident;
    if (bytes && range.end - range.start < rest->end - rest->start)
        bytes = MIN(bytes, page_window_present_bytes(&walk->pages, range.start, range.end));
    walk->parts[part] += bytes;
    rest->resident -= bytes;
    if (range.start == rest->start)
        rest->start = range.end;
}

/* Returns whether the program mapped any of the area. */
static bool claim_mappings(struct walk *walk, struct smaps_area *rest)
{
    bool found = false;
    for (; walk->next_mapping < walk->mappings->len; walk->next_mapping++) {
        const struct ledger_mapping *mapping =
            &g_array_index(walk->mappings, struct ledger_mapping, walk->next_mapping);
        found |= mapping->site && mapping->start < rest->end && mapping->end > rest->start;
        claim(walk, rest, mapping->site ? RESIDENT_MAPPINGS : RESIDENT_ALLOCATOR,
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
static void claim_stack(struct walk *walk, struct smaps_area *rest, uint64_t bottom, uint64_t limit)
{
    uint64_t top = rest->no_huge_pages ? limit : MIN(limit, bottom + USUAL_STACK_SIZE);
    if (walk->musl_stacks) {
        top = GPOINTER_TO_SIZE(g_hash_table_lookup(walk->musl_stacks, GSIZE_TO_POINTER(bottom)));
        top = top ? top : bottom + USUAL_MUSL_STACK_SIZE;
    }
    claim(walk, rest, RESIDENT_STACKS, (struct span){bottom, top});
}

/* From glibc 2.42 on, one area holds many stacks, each above a guard page. */
static void claim_stacks(struct walk *walk, struct smaps_area *rest, const struct smaps_area *below)
{
    g_autoptr(GArray) guards =
        walk->may_have_guards && rest->resident
            ? page_scan(walk->space->pages_fd, rest->start, rest->end, PAGE_KIND_GUARD)
            : NULL;
    uint64_t bottom = is_guarded(rest, below) ? rest->start : 0;
    for (guint i = 0; guards && i < guards->len; i++) {
        const struct page_run *guard = &g_array_index(guards, struct page_run, i);
        if (bottom)
            claim_stack(walk, rest, bottom, guard->start);
        bottom = guard->end;
    }
    if (bottom)
        claim_stack(walk, rest, bottom, rest->end);
}

static bool has_arena_header(const struct walk *walk, uint64_t address)
{
    struct {
        uint64_t arena, previous, size, accessible;
    } header;
    return !address_space_read(walk->space, address, &header, sizeof header) ||
           (header.arena && header.size && header.size % walk->pages.size == 0 &&
            header.size <= header.accessible && header.accessible <= GLIBC_ARENA_ALIGNMENT);
}

/* Any large mapping may happen to be aligned like one, so its header is checked too. */
static bool is_glibc_arena(const struct walk *walk, const struct smaps_area *area)
{
    return area->start % GLIBC_ARENA_ALIGNMENT == 0 &&
           (area->resident < WORTH_SPLITTING || has_arena_header(walk, area->start));
}

static enum heap_kind kind_of_area(const struct walk *walk, const struct smaps_area *area)
{
    enum heap_kind allocator = walk->source->allocator;
    /* Only tcmalloc shares the break with glibc. */
    bool is_glibcs = walk->source->malloc_is_glibcs &&
                     (g_str_equal(area->name, "[heap]")
                          ? allocator != HEAP_KIND_TCMALLOC
                          : area->start % GLIBC_ARENA_ALIGNMENT == 0 && area->resident &&
                                has_arena_header(walk, area->start));
    return is_glibcs ? HEAP_KIND_GLIBC : allocator == HEAP_KIND_GLIBC ? HEAP_KIND_NONE : allocator;
}

static uint64_t add_region(struct walk *walk, struct heap_region region, uint64_t lowest)
{
    region.span.start = MAX(region.span.start, lowest);
    if (region.span.start < region.span.end)
        g_array_append_val(walk->regions, region);
    return MAX(region.span.end, lowest);
}

static void add_regions(struct walk *walk, const struct smaps_area *area)
{
    enum heap_kind kind = kind_of_area(walk, area);
    uint64_t done = area->start;
    g_array_sort(walk->claims, compare_leading_numbers);
    for (guint i = 0; i < walk->claims->len; i++) {
        struct heap_region claimed = g_array_index(walk->claims, struct heap_region, i);
        done = add_region(walk, (struct heap_region){{done, claimed.span.start}, kind}, done);
        done = add_region(walk, claimed, done);
    }
    add_region(walk, (struct heap_region){{done, area->end}, kind}, done);
}

static void add_anonymous(struct walk *walk, struct smaps_area rest, const struct smaps_area *below)
{
    if (walk->module_has_code && below && below->inode && below->end == rest.start)
        claim(walk, &rest, is_recorder(walk, below) ? RESIDENT_RECORDER : RESIDENT_GLOBALS,
              (struct span){rest.start, end_of_module(walk)});
    bool is_heap = g_str_equal(rest.name, "[heap]");
    if (!claim_mappings(walk, &rest) && !is_heap)
        claim_stacks(walk, &rest, below);
    if (rest.start >= rest.end || (!rest.readable && !rest.resident))
        return;
    if (lacks_recorder(walk->source->image) || walk->source->image->flags & LEDGER_IMAGE_NO_LIBC) {
        walk->parts[walk->source->is_walked ? RESIDENT_ALLOCATOR : RESIDENT_OTHER] += rest.resident;
        return;
    }
    /* Outside its arenas, glibc maps only for a live block. */
    bool is_allocator = is_heap || is_glibc_arena(walk, &rest) || !walk->knows_all_blocks ||
                        walk->source->image->allocator.size || walk->source->has_built_in;
    /* No block is larger than the heap, so an emptied arena need not be searched whole. */
    uint64_t reach = is_allocator ? walk->source->live : UINT64_MAX;
    struct span earlier = walk->untouched.latest;
    bool has_blocks = untouched_add(&walk->untouched, &rest, reach);
    uint64_t share = is_allocator || has_blocks ? rest.resident : 0;
    /* The kernel joins a raw mapping to the blocks beside it. */
    if (!is_allocator && share >= WORTH_SPLITTING)
        share = MIN(share, untouched_room_of_blocks(&walk->untouched,
                                                    (struct span){rest.start, rest.end}, earlier));
    walk->parts[RESIDENT_ALLOCATOR] += share;
    /* A thread may have asked for a stack without a guard. */
    bool is_stack = rest.no_huge_pages && walk->source->image->threads > 1;
    walk->parts[is_stack ? RESIDENT_STACKS : RESIDENT_OTHER] += rest.resident - share;
}

static enum resident_part part_of_file(const struct walk *walk, const struct smaps_area *area)
{
    static const char *const memories[] = {"/dev/zero", "/memfd:", "/SYSV", "/dev/shm/",
                                           "[anon_shmem"};
    if (walk->module_has_code)
        return area->writable ? RESIDENT_GLOBALS : RESIDENT_FILES;
    for (size_t i = 0; i < G_N_ELEMENTS(memories); i++)
        if (g_str_has_prefix(area->name, memories[i]))
            return RESIDENT_MAPPINGS;
    return RESIDENT_FILES;
}

static void add_area(struct walk *walk, uint32_t index)
{
    const struct smaps_area *area = smaps_area(&walk->space->map, index);
    if (area->inode && (!walk->module || area->inode != walk->module->inode || !area->offset)) {
        walk->module = area;
        walk->module_has_code = false;
    }
    walk->module_has_code |= area->inode && area->executable;

    if (is_recorder(walk, area))
        walk->parts[RESIDENT_RECORDER] += area->resident;
    else if (area->inode || area->shared)
        walk->parts[part_of_file(walk, area)] += area->resident;
    else if (g_str_equal(area->name, "[stack]"))
        walk->parts[RESIDENT_STACKS] += area->resident;
    else if (g_str_has_prefix(area->name, "[v"))
        walk->parts[RESIDENT_OTHER] += area->resident;
    else {
        g_array_set_size(walk->claims, 0);
        add_anonymous(walk, *area, index ? area - 1 : NULL);
        if (area->readable && !lacks_recorder(walk->source->image))
            add_regions(walk, area);
    }
}

/* A read of memory fails once the image that it was opened in is gone. */
static bool take_census(struct walk *walk)
{
    const struct image *image = walk->source->image;
    uint32_t pid = walk->source->pid;
    struct smaps *map = &walk->space->map;
    walk->may_have_guards = !smaps_scan_init(map, pid);
    if ((walk->may_have_guards && !smaps_init_from_fd(map, proc_open(pid, "smaps", O_RDONLY))) ||
        !(lacks_recorder(image) ? map->areas->len > 0
                                : smaps_has(map, walk->source->ledger_inode, "")))
        return false;
    read_recorder(walk);
    g_autoptr(GHashTable) musl_stacks = walk->musl_stacks =
        image->addresses.musl_thread
            ? musl_threads_stacks(walk->space, image->addresses.musl_thread)
            : NULL;
    for (uint32_t i = 0; i < map->areas->len; i++) {
        walk->pages.windows_left +=
            2 + smaps_area(map, i)->resident / walk->pages.size / PAGES_IN_WINDOW;
        add_area(walk, i);
    }
    uint64_t word = 0;
    return lacks_recorder(image) ||
           address_space_read(walk->space, image->addresses.region_size, &word, sizeof word);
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
    struct walk walk = {.source = source,
                        .space = source->space,
                        .regions = regions,
                        .claims = claims,
                        .mappings = mappings,
                        .knows_all_blocks = !resident->has_unbooked && !source->sample_interval,
                        .parts = resident->parts};
    walk.pages =
        (struct page_window){walk.space, (uint64_t)getpagesize(), .windows_left = SPARE_WINDOWS};
    walk.untouched = untouched_start(&walk.pages, image->addresses.shadow, image->site_base);
    bool measured = take_census(&walk);

    uint64_t touched = source->live - MIN(source->live, walk.untouched.bytes);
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

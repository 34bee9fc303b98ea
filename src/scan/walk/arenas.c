#include "scan/walk/arenas.h"

#include "base/compare.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

enum {
    BINS = 127,
    NONCONTIGUOUS = 2,
    MOST_THREADS = 1 << 22,
    PIECE_SIZE = 64 << 10,
    PARAMETERS_REACH = 64 << 10, /* From the arena, which the same source file defines. */
    SMALL_CACHE_BINS = 64,
    USUAL_HEAP_SHIFT = 26,
    LEAST_HEAP_SHIFT = 18, /* With huge pages, a heap is four of them. */
    MOST_HEAP_SHIFT = 36,
};

/* struct malloc_state is a head, then fast bins until 2.42, and then a body. */
struct arena_head {
    uint32_t mutex, flags;
    uint64_t have_fastchunks, fast_bins[FAST_BINS];
};

enum { SHORT_HEAD = offsetof(struct arena_head, have_fastchunks) };

struct arena_body {
    uint64_t top, last_remainder, bins[BINS][2], binmap[2];
    uint64_t next, next_free, attached_threads, system_mem, max_system_mem;
};

/* struct heap_info, which 2.35 lengthened. */
struct heap_header {
    uint64_t arena, previous, size, mprotect_size;
};

/* The end of struct malloc_par. From 2.35 on, the page sizes and flags for huge pages come before
 * the counts, which moves those by half a word. */
struct parameters {
    uint64_t arena_test_or_huge_page;
    uint32_t numbers[6];
    uint64_t mmapped_mem, max_mmapped_mem, sbrk_base;
    uint64_t tcache_bins, tcache_max_bytes, tcache_count, tcache_unsorted_limit;
};

struct finder {
    struct walker *walker;
    GHashTable *seen; /* Arenas and heaps. */
    size_t head_size;
    bool lacks_parameters;
};

/* An empty bin points to where a chunk would start that had the bin for its links. */
static bool is_empty_bin(const struct arena_body *body, uint64_t address, size_t bin, size_t link)
{
    return body->bins[bin][link] == address + bin * sizeof body->bins[0];
}

/* No size belongs in the last bin. */
static bool is_arena(const struct arena_body *body, uint64_t address)
{
    if (!is_empty_bin(body, address, BINS - 1, 0) || !is_empty_bin(body, address, BINS - 1, 1) ||
        !body->top || body->attached_threads > MOST_THREADS)
        return false;
    for (size_t bin = 0; bin < BINS; bin++)
        if (!body->bins[bin][0] || !body->bins[bin][1])
            return false;
    return true;
}

/* Any other arena follows the header of its first heap. */
static bool may_be_thread_arena(uint64_t address)
{
    return address % LEAST_PAGE == sizeof(struct heap_header) ||
           address % LEAST_PAGE == sizeof(struct heap_header) + CHUNK_ALIGNMENT;
}

/* Zero if this is no main arena. */
static size_t size_of_head(const struct address_space *space, const struct arena_body *body,
                           uint64_t address)
{
    static const size_t sizes[] = {sizeof(struct arena_head), SHORT_HEAD};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (body->next == address - sizes[i])
            return sizes[i];
    if (!may_be_thread_arena(body->next))
        return 0;
    struct arena_body other;
    address_space_read(space, body->next + SHORT_HEAD, &other, sizeof other);
    return is_arena(&other, body->next + SHORT_HEAD) ? SHORT_HEAD : sizeof(struct arena_head);
}

/* Returns its flags. */
static uint32_t add_arena(struct finder *finder, uint64_t address, const struct arena_body *body)
{
    struct arena_head head = {0};
    address_space_read(finder->walker->space, address, &head, finder->head_size);
    if (head.mutex)
        walker_report(finder->walker, HEAP_BUSY,
                      "a thread was inside malloc, with the arena at %#" PRIx64
                      " locked, so sound chunks may look corrupt or leaked",
                      address);
    struct arena arena = {address, body->top, .system_bytes = body->system_mem};
    memcpy(arena.fast_bins, head.fast_bins, sizeof arena.fast_bins);
    g_array_append_val(finder->walker->arenas, arena);
    g_array_append_val(finder->walker->tops, body->top);
    return head.flags;
}

static bool read_heap(const struct address_space *space, uint64_t heap, uint64_t arena,
                      struct heap_header *header)
{
    return address_space_read(space, heap, header, sizeof *header) && header->arena == arena &&
           header->size && header->size % LEAST_PAGE == 0 &&
           header->size <= header->mprotect_size &&
           header->mprotect_size <= UINT64_C(1) << MOST_HEAP_SHIFT && heap <= INT64_MAX;
}

static uint64_t heap_of_top(const struct address_space *space, uint64_t arena, uint64_t top)
{
    struct heap_header header;
    for (int shift = MOST_HEAP_SHIFT; shift >= LEAST_HEAP_SHIFT; shift--) {
        uint64_t heap = top >> shift << shift;
        /* Reading a device has effects. */
        if (address_space_area(space, heap)->inode == address_space_area(space, top)->inode &&
            read_heap(space, heap, arena, &header) && top - heap < header.size)
            return heap;
    }
    return top >> USUAL_HEAP_SHIFT << USUAL_HEAP_SHIFT;
}

static void add_heaps(struct finder *finder, uint64_t arena, uint64_t top)
{
    struct walker *walker = finder->walker;
    uint64_t header_size = arena % LEAST_PAGE, first_heap = arena - header_size;
    uint64_t after_arena = arena + finder->head_size + sizeof(struct arena_body);
    for (uint64_t heap = heap_of_top(walker->space, arena, top);;) {
        struct heap_header header;
        bool is_valid = read_heap(walker->space, heap, arena, &header) && heap % LEAST_PAGE == 0 &&
                        g_hash_table_add(finder->seen, GSIZE_TO_POINTER(heap));
        struct heap_part part = {{heap, heap + header.mprotect_size},
                                 heap == first_heap ? after_arena + -after_arena % CHUNK_ALIGNMENT
                                                    : heap + header_size,
                                 heap + header.size,
                                 PART_THREAD};
        if (is_valid)
            g_array_append_val(walker->parts, part);
        else
            walker_report_damage(walker, "the header of a heap", heap);
        if (heap == first_heap)
            return;
        heap = is_valid ? header.previous : first_heap;
    }
}

static void add_thread_arenas(struct finder *finder, uint64_t main_arena, uint64_t address)
{
    for (struct arena_body body; address != main_arena; address = body.next) {
        address_space_read(finder->walker->space, address + finder->head_size, &body, sizeof body);
        if (!may_be_thread_arena(address) || !is_arena(&body, address + finder->head_size) ||
            !g_hash_table_add(finder->seen, GSIZE_TO_POINTER(address))) {
            walker_report_damage(finder->walker, "an arena", address);
            return;
        }
        add_arena(finder, address, &body);
        add_heaps(finder, address, body.top);
    }
}

/* Of n_mmaps, which n_mmaps_max, max_n_mmaps and no_dyn_threshold follow. */
static const uint32_t *mapping_counts(const struct parameters *parameters)
{
    return parameters->numbers + (parameters->arena_test_or_huge_page % LEAST_PAGE ? 2 : 1);
}

static bool may_be_parameters(const struct parameters *found)
{
    uint64_t largest = found->tcache_bins * CHUNK_ALIGNMENT;
    uint64_t most = found->tcache_bins == SMALL_CACHE_BINS ? UINT32_MAX : largest + LEAST_CHUNK;
    return found->tcache_bins - 1 < SMALL_CACHE_BINS &&
           found->tcache_max_bytes + WORD + CHUNK_ALIGNMENT >= largest &&
           found->tcache_max_bytes <= most && found->tcache_count <= UINT16_MAX &&
           mapping_counts(found)[3] <= 1 &&
           (found->mmapped_mem | found->max_mmapped_mem) % CHUNK_ALIGNMENT == 0;
}

/* Many a pointer has small numbers around it, so this one must lead to the arena's memory. */
static bool is_base_of(const struct address_space *space, const struct parameters *found,
                       const struct arena_body *body, uint32_t flags)
{
    uint64_t base = found->sbrk_base;
    if (!body->max_system_mem)
        return !base && found->tcache_bins == SMALL_CACHE_BINS;
    if (!(flags & NONCONTIGUOUS))
        return body->top - base < body->system_mem;
    struct chunk_header first;
    address_space_read(space, base + -base % CHUNK_ALIGNMENT, &first, sizeof first);
    return chunk_may_be_first(first) && chunk_size(first) < body->system_mem + WORD;
}

/* Takes the nearest, and returns its address or zero. */
static uint64_t find_parameters(const struct address_space *space, uint64_t address,
                                const struct arena_body *body, uint32_t flags,
                                struct parameters *parameters)
{
    const struct smaps_area *area = address_space_area(space, address);
    struct span span =
        span_within((struct span){excess(address, PARAMETERS_REACH), address + PARAMETERS_REACH},
                    (struct span){area->start, area->end});
    size_t size = excess(span.end, span.start);
    g_autofree char *data = g_malloc(size);
    address_space_read(space, span.start, data, size);
    uint64_t best = 0, least = UINT64_MAX;
    for (size_t at = 0; at + sizeof *parameters <= size; at += WORD) {
        struct parameters found;
        memcpy(&found, data + at, sizeof found);
        uint64_t start = span.start + at;
        uint64_t distance = excess(address, start) + excess(start, address + sizeof *body);
        if (distance < least && may_be_parameters(&found) &&
            is_base_of(space, &found, body, flags)) {
            *parameters = found;
            best = start;
            least = distance;
        }
    }
    return best;
}

/* Up to the end of the top, unless that is overwritten. */
static void add_break(struct walker *walker, uint64_t base, const struct arena_body *body)
{
    uint64_t end = base + body->system_mem;
    struct chunk_header top;
    address_space_read(walker->space, body->top, &top, sizeof top);
    uint64_t top_end = body->top + chunk_size(top);
    if (top_end > end && address_space_area(walker->space, top_end - 1) ==
                             address_space_area(walker->space, body->top))
        end = top_end;
    uint64_t first = base + -base % CHUNK_ALIGNMENT;
    struct heap_part part = {{base, end}, first, end, PART_MAIN};
    if (base <= first && first < end && end <= INT64_MAX)
        g_array_append_val(walker->parts, part);
    else
        walker_report_damage(walker, "the main heap", base);
}

static void add_main_arena(struct finder *finder, uint64_t address, const struct arena_body *body)
{
    struct walker *walker = finder->walker;
    struct span own = {address - finder->head_size, address + sizeof *body};
    g_array_append_val(walker->walk->own, own);
    walker->is_from_2_43 |= finder->head_size == SHORT_HEAD;
    guint index = walker->arenas->len;
    uint32_t flags = add_arena(finder, own.start, body);
    add_thread_arenas(finder, own.start, body->next);

    struct parameters parameters = {0};
    own.start = find_parameters(walker->space, address, body, flags, &parameters);
    own.end = own.start + sizeof parameters;
    if (own.start) {
        g_array_append_val(walker->walk->own, own);
        walker->mapped_count += *mapping_counts(&parameters);
        walker->mapped_bytes += parameters.mmapped_mem / LEAST_PAGE * LEAST_PAGE;
    } else {
        finder->lacks_parameters = true;
        struct chunk_header top;
        address_space_read(walker->space, body->top, &top, sizeof top);
        parameters.sbrk_base = body->top + chunk_size(top) - body->system_mem;
    }
    if (flags & NONCONTIGUOUS)
        g_array_index(walker->arenas, struct arena, index).scattered_from = parameters.sbrk_base;
    else if (body->system_mem)
        add_break(walker, parameters.sbrk_base, body);
}

static void try_arena(struct finder *finder, uint64_t address)
{
    struct arena_body body;
    address_space_read(finder->walker->space, address, &body, sizeof body);
    finder->head_size =
        is_arena(&body, address) ? size_of_head(finder->walker->space, &body, address) : 0;
    if (finder->head_size)
        add_main_arena(finder, address, &body);
}

/* Looks for the last bin: an empty one, which the map of bins follows and not another. */
static void search(struct finder *finder, struct span span)
{
    enum { LAST_BIN = offsetof(struct arena_body, bins[BINS - 1]), BEYOND = 3 };
    g_autofree uint64_t *words = g_new(uint64_t, PIECE_SIZE / WORD + BEYOND);
    for (uint64_t start = span.start; start < span.end; start += PIECE_SIZE) {
        size_t count = MIN(span.end - start, PIECE_SIZE) / WORD;
        address_space_read(finder->walker->space, start, words, (count + BEYOND) * WORD);
        for (size_t i = 0; i < count; i++) {
            uint64_t at = start + i * WORD;
            if (words[i] == at - CHUNK_HEADER && words[i + 1] == words[i] && words[i + 2] != at)
                try_arena(finder, at - LAST_BIN);
        }
    }
}

/* A file that is only mapped, such as a database, has no other area below. */
static bool is_module_data(const struct smaps *map, uint32_t index)
{
    const struct smaps_area *area = smaps_area(map, index);
    return index && area->writable && !area->shared && *area->name == '/' &&
           g_str_equal(area->name, area[-1].name) &&
           (!g_str_has_prefix(area->name, "/dev/") || g_str_has_prefix(area->name, "/dev/shm/"));
}

void arenas_find(struct walker *walker)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct finder finder = {walker, .seen = seen};
    const struct smaps *map = &walker->space->map;
    for (uint32_t i = 0; i < map->areas->len; i++) {
        if (!is_module_data(map, i))
            continue;
        struct span data = {smaps_area(map, i)->start, smaps_area(map, i)->end};
        g_autoptr(GArray) touched = address_space_pages(walker->space, data, PAGES_TOUCHED);
        for (guint part = 0; part < touched->len; part++)
            search(&finder, g_array_index(touched, struct span, part));
    }
    g_array_sort(walker->tops, compare_leading_numbers);
    g_array_sort(walker->walk->own, compare_leading_numbers);
    walker->knows_mapped = !finder.lacks_parameters;
}

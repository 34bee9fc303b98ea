#include "scan/walk/mapped_chunks.h"

#include "base/compare.h"

#include <inttypes.h>

enum { HUGE_PAGE_FLAG = 1, MOST_CHOICES = 1 << 22 };

/* Each is slower than the one before, and is tried if that does not give glibc's figures. */
enum thoroughness {
    AT_AREAS,   /* Where an area starts or a chunk ends. */
    BETWEEN,    /* On each page that is in no chunk, since the kernel joins areas. */
    EVERY_PAGE, /* A lookalike may cover real ones. */
};

struct search {
    const struct address_space *space;
    struct span run;
    GArray *found; /* struct heap_part */
    bool wants_short;
};

/* The header tells how far into its mapping it lies. From 2.43 on, a chunk ends a header short of
 * its mapping, and has its last word as any other does. */
static bool parse(const struct search *search, uint64_t at, struct chunk_header header,
                  struct heap_part *part)
{
    uint64_t offset = header.previous_size & ~(uint64_t)HUGE_PAGE_FLAG, size = chunk_size(header);
    if ((header.size_and_flags & CHUNK_FLAGS) != IS_MMAPPED || size < LEAST_CHUNK ||
        !span_holds(search->run, at) || offset > at - search->run.start ||
        size > search->run.end - at || (at - offset) % LEAST_PAGE)
        return false;
    uint64_t end = at + size, rest = -end % LEAST_PAGE;
    *part = (struct heap_part){
        {at - offset, end + rest}, at + CHUNK_HEADER, end + (rest ? WORD : 0), PART_MAPPED};
    return rest == CHUNK_HEADER || (rest == 0 && !search->wants_short);
}

static bool read_chunk(const struct search *search, uint64_t at, struct heap_part *part)
{
    struct chunk_header header;
    address_space_read(search->space, at, &header, sizeof header);
    return parse(search, at, header, part);
}

/* An aligned block has a second header. The first is left as it was, even by realloc(). */
static bool read_mapping(const struct search *search, uint64_t start, struct heap_part *part)
{
    struct chunk_header page[LEAST_PAGE / CHUNK_HEADER];
    address_space_read(search->space, start, page, sizeof *page);
    if (page->previous_size & ~(uint64_t)HUGE_PAGE_FLAG ||
        (page->size_and_flags & CHUNK_FLAGS) != IS_MMAPPED)
        return false;
    uint64_t size = MIN(chunk_size(*page), search->run.end - start);
    address_space_read(search->space, start, page, sizeof page);
    for (uint64_t alignment = LEAST_CHUNK, tried = 0; alignment < size; alignment *= 2) {
        uint64_t offset = -(start + CHUNK_HEADER) % alignment;
        if (offset != tried &&
            (offset < LEAST_PAGE ? parse(search, start + offset, page[offset / CHUNK_HEADER], part)
                                 : read_chunk(search, start + offset, part)) &&
            part->span.start == start)
            return true;
        tried = offset;
    }
    return parse(search, start, *page, part);
}

static void search_areas(struct search *search)
{
    struct heap_part part;
    for (uint64_t at = search->run.start; at < search->run.end;) {
        const struct smaps_area *area = address_space_area(search->space, at);
        struct span page = {at, at + CHUNK_HEADER};
        /* Reading a page that was never touched would give the process page tables. */
        g_autoptr(GArray) touched = address_space_pages(search->space, page, PAGES_TOUCHED);
        if (touched->len && read_mapping(search, at, &part)) {
            g_array_append_val(search->found, part);
            at = part.span.end;
        } else {
            at = MAX(area->end, at + LEAST_PAGE);
        }
    }
}

/* realloc() may have moved an aligned block to where it is aligned to a page only. */
static void search_page_end(struct search *search, uint64_t page)
{
    struct heap_part part;
    if (read_chunk(search, page + LEAST_PAGE - CHUNK_HEADER, &part))
        g_array_append_val(search->found, part);
}

static void search_pages(struct search *search, bool skips_chunks)
{
    g_autoptr(GArray) touched = address_space_pages(search->space, search->run, PAGES_TOUCHED);
    uint64_t at = search->run.start;
    for (guint i = 0; i < touched->len; i++) {
        struct span span = g_array_index(touched, struct span, i);
        for (at = MAX(at, span.start); at + LEAST_PAGE <= span.end;) {
            struct heap_part part;
            bool is_chunk = read_mapping(search, at, &part);
            if (is_chunk)
                g_array_append_val(search->found, part);
            if (!skips_chunks)
                search_page_end(search, at);
            at = is_chunk && skips_chunks ? part.span.end : at + LEAST_PAGE;
        }
    }
}

static int compare_chunks(gconstpointer left, gconstpointer right)
{
    const struct heap_part *a = left, *b = right;
    int order = compare_leading_numbers(a, b);
    return order ? order : compare_leading_numbers(&a->first, &b->first);
}

static struct heap_part *chunk_at(const GArray *chunks, size_t index)
{
    return &g_array_index(chunks, struct heap_part, index);
}

static GArray *search_runs(const struct walker *walker, const GArray *runs, enum thoroughness how)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct heap_part));
    for (guint i = 0; i < runs->len; i++) {
        struct search search = {walker->space, g_array_index(runs, struct span, i), found,
                                walker->is_from_2_43};
        if (how == AT_AREAS)
            search_areas(&search);
        else
            search_pages(&search, how == BETWEEN);
    }
    g_array_sort(found, compare_chunks);
    guint kept = 0;
    for (guint i = 0; i < found->len; i++)
        if (!kept || compare_chunks(chunk_at(found, i), chunk_at(found, kept - 1)))
            *chunk_at(found, kept++) = *chunk_at(found, i);
    return g_array_set_size(found, kept);
}

static uint64_t size_at(const GArray *chunks, size_t index)
{
    return chunk_at(chunks, index)->span.end - chunk_at(chunks, index)->span.start;
}

static uint64_t total_of(const GArray *chunks)
{
    uint64_t total = 0;
    for (guint i = 0; i < chunks->len; i++)
        total += size_at(chunks, i);
    return total;
}

static guint copy_set(GArray *set, const GArray *chunks, const guint *indexes, guint count)
{
    g_array_set_size(set, 0);
    for (guint i = 0; i < count; i++)
        g_array_append_vals(set, chunk_at(chunks, indexes[i]), 1);
    return count;
}

/* Looks for the sets of candidates that do not overlap and give glibc's figures, or come nearest to
 * bytes that it overcounts. Puts the first in `chosen`, and returns how many it has found. */
static int choose(const struct walker *walker, const GArray *candidates, GArray *chosen)
{
    g_autofree guint *taken = g_new(guint, candidates->len + 1);
    uint64_t bytes = 0, best = walker->is_from_2_43 ? 0 : walker->mapped_bytes;
    int sets = 0;
    for (guint next = 0, count = 0, steps = 0; steps < MOST_CHOICES; steps++) {
        if (count == walker->mapped_count && bytes >= best) {
            sets = bytes == best ? sets + 1 : 1;
            best = bytes;
            if (sets == 1)
                steps += copy_set(chosen, candidates, taken, count);
            else if (best == walker->mapped_bytes)
                break;
        }
        if (count < walker->mapped_count &&
            candidates->len - next >= walker->mapped_count - count) {
            uint64_t end = count ? chunk_at(candidates, taken[count - 1])->span.end : 0;
            if (chunk_at(candidates, next)->span.start >= end &&
                size_at(candidates, next) <= walker->mapped_bytes - bytes) {
                bytes += size_at(candidates, next);
                taken[count++] = next;
            }
        } else if (count) {
            next = taken[--count];
            bytes -= size_at(candidates, next);
        } else {
            break;
        }
        next++;
    }
    return sets;
}

/* Takes `likeliest` unless the figures single out a set. */
static GArray *settle(struct walker *walker, const GArray *runs, GArray *likeliest)
{
    g_autoptr(GArray) candidates = search_runs(walker, runs, EVERY_PAGE);
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(struct heap_part));
    int sets = choose(walker, candidates, chosen);
    if (sets != 1)
        walker_report(walker, HEAP_UNCERTAIN,
                      "the allocator counts %" PRIu64 " mapped blocks of %" PRIu64
                      " bytes, but %u of %" PRIu64 " bytes look like such",
                      walker->mapped_count, walker->mapped_bytes, likeliest->len,
                      total_of(likeliest));
    return g_array_ref(sets ? chosen : likeliest);
}

static bool adds_up(const struct walker *walker, const GArray *chunks)
{
    return walker->knows_mapped && chunks->len == walker->mapped_count &&
           total_of(chunks) == walker->mapped_bytes;
}

static void add_chunks(struct walker *walker, const GArray *chunks)
{
    walker->walk->mapped_chunks = chunks->len;
    g_array_append_vals(walker->parts, chunks->data, chunks->len);
}

void mapped_chunks_find(struct walker *walker)
{
    if (walker->knows_mapped && !walker->mapped_count)
        return;
    g_autoptr(GArray) runs = walker_unclaimed(walker);
    g_autoptr(GArray) at_areas = search_runs(walker, runs, AT_AREAS);
    g_autoptr(GArray) likeliest =
        adds_up(walker, at_areas) ? g_array_ref(at_areas) : search_runs(walker, runs, BETWEEN);
    if (!walker->knows_mapped)
        walker_report(walker, HEAP_UNCERTAIN, "the count of the mapped blocks was not found");
    g_autoptr(GArray) chosen = !walker->knows_mapped || adds_up(walker, likeliest)
                                   ? g_array_ref(likeliest)
                                   : settle(walker, runs, likeliest);
    add_chunks(walker, chosen);
}

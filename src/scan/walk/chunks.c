#include "scan/walk/chunks.h"

#include "base/cleanup.h"
#include "base/compare.h"
#include "scan/graph/large_array.h"
#include "scan/walk/thread_cache.h"

#include <inttypes.h>
#include <string.h>

enum {
    WINDOW_SIZE = 128 << 10, /* It stays in the cache. */
    LEAST_WINDOW = 1 << 10,
    WIDEST_GAP = 8 << 10, /* Reading this much in vain is cheaper than another call. */
    FIRST_ROOM = 1 << 10,
    /* Chunks in a row that prove a start. Damage may recur, so it takes fewer after that. */
    PROOF = 4096,
    PROOF_AFTER_DAMAGE = 16,
    FIRST_CREDIT = 1 << 16,
    CREDIT_FOR_PLACE = 2,
};

struct window {
    const struct address_space *space;
    uint64_t start, size;
    char *bytes;
};

struct cursor {
    struct walker *walker;
    struct heap_part part;
    struct window window, ahead; /* Trials have their own. */
    uint64_t credit; /* Steps left for trials, which keeps a search linear in what it covers. */
    size_t room;
};

/* How a row of chunks ends. */
enum ending { AT_TOP, AT_FENCE, AT_DAMAGE, UNENDED };

/* Reads more at a time while it is used from end to end, and little between large chunks. */
__attribute__((noinline)) static void move_window(struct window *window, uint64_t address,
                                                  size_t size, uint64_t limit)
{
    bool is_near = address - window->start < window->size + WIDEST_GAP;
    size_t wanted = is_near ? CLAMP(4 * window->size, LEAST_WINDOW, WINDOW_SIZE) : LEAST_WINDOW;
    window->start = address;
    window->size = MAX(size, MIN(wanted, excess(limit, address)));
    address_space_read(window->space, address, window->bytes, window->size);
}

static inline const char *bytes_at(struct window *window, uint64_t address, size_t size,
                                   uint64_t limit)
{
    if (G_UNLIKELY(address < window->start || address - window->start + size > window->size))
        move_window(window, address, size, limit);
    return window->bytes + (address - window->start);
}

static inline struct chunk_header header_at(struct window *window, uint64_t address, uint64_t limit)
{
    struct chunk_header header;
    memcpy(&header, bytes_at(window, address, sizeof header, limit), sizeof header);
    return header;
}

/* Whether it has the size and flags of a chunk that another follows. Free chunks lack the flag of
 * their arena. */
static inline bool is_inner(const struct heap_part *part, uint64_t at, struct chunk_header header)
{
    uint64_t wrong = WORD | IS_MMAPPED | (part->kind == PART_MAIN ? NON_MAIN_ARENA : 0);
    return !(header.size_and_flags & wrong) && chunk_size(header) >= LEAST_CHUNK &&
           chunk_size(header) <= part->last - at - CHUNK_HEADER;
}

/* The lowest at or above the address. */
static uint64_t next_top(const struct walker *walker, uint64_t address)
{
    const uint64_t *tops = (const uint64_t *)walker->tops->data;
    guint low = 0;
    for (guint high = walker->tops->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (tops[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < walker->tops->len ? tops[low] : UINT64_MAX;
}

/* A top that could not grow is cut short by two bare headers, or three if one more fitted. In a
 * thread's heap the last has no size. Returns their end, or zero. */
static uint64_t end_of_fence(const struct heap_part *part, struct window *window, uint64_t at)
{
    size_t count = 0;
    for (; count < 3 && at + CHUNK_HEADER <= part->last; count++, at += CHUNK_HEADER)
        if (chunk_size(header_at(window, at, part->last)) != CHUNK_HEADER)
            break;
    if (part->kind == PART_MAIN)
        return count >= 2 ? at : 0;
    return at + CHUNK_HEADER == part->last &&
                   header_at(window, at, part->last).size_and_flags == PREV_INUSE
               ? part->last
               : 0;
}

static enum ending end_row(const struct cursor *cursor, struct window *window, uint64_t *at)
{
    const struct heap_part *part = &cursor->part;
    if (*at != next_top(cursor->walker, *at)) {
        uint64_t end = end_of_fence(part, window, *at);
        *at = end ? end : *at;
        return end ? AT_FENCE : AT_DAMAGE;
    }
    uint64_t size = chunk_size(header_at(window, *at, part->last));
    if (size < LEAST_CHUNK || size > part->last - *at)
        return AT_DAMAGE;
    *at += size;
    return AT_TOP;
}

/* Follows a row without taking it, and leaves `at` where it ends. */
static enum ending try_row(struct cursor *cursor, uint64_t *at, uint64_t most)
{
    uint64_t top = next_top(cursor->walker, *at), last = cursor->part.last;
    struct chunk_header header = header_at(&cursor->ahead, *at, last);
    for (uint64_t count = 0; *at != top && is_inner(&cursor->part, *at, header); count++) {
        if (count == most)
            return UNENDED;
        uint64_t size = chunk_size(header);
        if (!cursor->credit || top - *at < size)
            return AT_DAMAGE;
        cursor->credit--;
        header = header_at(&cursor->ahead, *at += size, last);
        if (!(header.size_and_flags & PREV_INUSE) && header.previous_size != size)
            return AT_DAMAGE;
    }
    return end_row(cursor, &cursor->ahead, at);
}

/* Where chunks go on, or the end of the part. */
static uint64_t find_row(struct cursor *cursor, uint64_t from, bool after_damage)
{
    const struct heap_part *part = &cursor->part;
    /* The pages are listed in steps that grow, since the next row is mostly near. */
    for (uint64_t step = LEAST_PAGE; from < part->last; from += step, step *= 2) {
        g_autoptr(GArray) touched =
            address_space_pages(cursor->walker->space,
                                (struct span){from, MIN(from + step, part->last)}, PAGES_TOUCHED);
        for (guint i = 0; i < touched->len; i++) {
            struct span span = g_array_index(touched, struct span, i);
            for (uint64_t at = span.start + -span.start % CHUNK_ALIGNMENT;
                 at + CHUNK_HEADER <= span.end; at += CHUNK_ALIGNMENT) {
                cursor->credit += CREDIT_FOR_PLACE;
                struct chunk_header header = header_at(&cursor->window, at, span.end);
                uint64_t end = at;
                if (chunk_size(header) - LEAST_CHUNK <= part->last - at &&
                    (after_damage || chunk_may_be_first(header)) &&
                    try_row(cursor, &end, after_damage ? PROOF_AFTER_DAMAGE : PROOF) != AT_DAMAGE)
                    return at;
            }
        }
    }
    return part->last;
}

__attribute__((noinline)) static bool grow_table(struct cursor *cursor)
{
    struct walker *walker = cursor->walker;
    struct block_table *blocks = walker->blocks;
    if (cursor->room == BLOCK_TABLE_LIMIT) {
        walker_report(walker, HEAP_TOO_LARGE, "it has more than 2,147,483,647 blocks");
        return false;
    }
    cursor->room = CLAMP(2 * cursor->room, FIRST_ROOM, BLOCK_TABLE_LIMIT);
    blocks->starts = LARGE_RENEW(uint64_t, blocks->starts, cursor->room);
    blocks->sizes = LARGE_RENEW(uint64_t, blocks->sizes, cursor->room);
    walker->first_words = LARGE_RENEW(uint64_t, walker->first_words, cursor->room);
    return true;
}

static inline void add_block(struct cursor *cursor, uint64_t start, uint64_t size,
                             uint64_t first_word)
{
    struct block_table *blocks = cursor->walker->blocks;
    if (G_UNLIKELY(blocks->count == cursor->room) && !grow_table(cursor))
        return;
    cursor->walker->first_words[blocks->count] = first_word;
    blocks->starts[blocks->count] = start;
    blocks->sizes[blocks->count++] = size;
}

static inline void add_free(struct heap_walk *walk, uint64_t size)
{
    walk->free_bytes += size;
    walk->free_chunks++;
}

/* Takes chunks up to the first that no other follows, and returns its address. Whether one is in
 * use is told by the next, and its last word is that one's first. */
static uint64_t take_row(struct cursor *cursor, uint64_t at)
{
    struct walker *walker = cursor->walker;
    struct window *window = &cursor->window;
    const struct heap_part part = cursor->part;
    uint64_t top = next_top(walker, at);
    struct chunk_header header = header_at(window, at, part.last);
    while (is_inner(&part, at, header) && chunk_size(header) <= top - at) {
        uint64_t size = chunk_size(header), start = at + CHUNK_HEADER, first_word;
        memcpy(&first_word, bytes_at(window, start, WORD, part.last), WORD);
        bool is_like_cache = thread_cache_may_have_size(size - WORD) &&
                             thread_cache_judge(bytes_at(window, start, size - WORD, part.last),
                                                size - WORD) == CACHE_IN_USE;
        struct chunk_header next = header_at(window, at + size, part.last);
        /* A header that was overwritten says nothing, and the block before it is the culprit. */
        bool is_free = !(next.size_and_flags & PREV_INUSE) && next.previous_size == size;
        if (is_free) {
            add_free(walker->walk, size);
        } else if (part.kind == PART_MAIN || header.size_and_flags & NON_MAIN_ARENA ||
                   at + size + CHUNK_HEADER != part.last) { /* Else it is part of a fence. */
            add_block(cursor, start, size - WORD, first_word);
            if (is_like_cache)
                g_array_append_vals(walker->likely_caches, &(uint64_t){start}, 1);
        }
        at += size;
        if (G_UNLIKELY(!is_free && !(next.size_and_flags & PREV_INUSE)))
            break;
        header = next;
    }
    return at;
}

static void add_span(struct heap_walk *walk, struct span span)
{
    if (span.start < span.end)
        g_array_append_val(walk->spans, span);
}

static void take_heap(struct cursor *cursor)
{
    struct walker *walker = cursor->walker;
    const struct heap_part *part = &cursor->part;
    bool has_top = next_top(walker, part->first) < part->last;
    for (uint64_t at = part->first, start = part->span.start; at + CHUNK_HEADER <= part->last;
         start = at) {
        uint64_t stop = at = take_row(cursor, at);
        enum ending ending = end_row(cursor, &cursor->window, &at);
        if (ending == AT_TOP)
            add_free(walker->walk, at - stop);
        if (ending == AT_DAMAGE)
            walker_report_damage(walker, "the header of a chunk", at);
        add_span(walker->walk, (struct span){start, at == part->last ? part->span.end : at});
        if (stop == next_top(walker, stop))
            return;
        at =
            find_row(cursor, at + (ending == AT_DAMAGE ? CHUNK_ALIGNMENT : 0), ending == AT_DAMAGE);
    }
    if (has_top)
        walker_report_damage(walker, "the top of a heap", next_top(walker, part->first));
}

static void cursor_init(struct cursor *cursor, struct walker *walker)
{
    *cursor = (struct cursor){walker, .window = {walker->space, .bytes = g_malloc(WINDOW_SIZE)},
                              .ahead = {walker->space, .bytes = g_malloc(WINDOW_SIZE)},
                              .credit = FIRST_CREDIT};
}

static void cursor_deinit(struct cursor *cursor)
{
    g_free(cursor->window.bytes);
    g_free(cursor->ahead.bytes);
}

void chunks_list(struct walker *walker)
{
    CLEANUP(cursor_deinit) struct cursor cursor = {0};
    cursor_init(&cursor, walker);
    walker_sort_parts(walker);
    for (guint i = 0; i < walker->parts->len; i++) {
        struct heap_part part = cursor.part = g_array_index(walker->parts, struct heap_part, i);
        if (part.kind == PART_MAPPED) {
            add_block(&cursor, part.first, part.last - part.first, 0);
            add_span(walker->walk, part.span);
        } else {
            take_heap(&cursor);
        }
    }
}

/* Adds the row at `at` as a part if it is whole, and returns its end or zero. */
static uint64_t add_piece(struct cursor *cursor, uint64_t at)
{
    uint64_t end = at;
    if (try_row(cursor, &end, UINT64_MAX) == AT_DAMAGE || end % LEAST_PAGE)
        return 0;
    struct heap_part piece = {{at, end}, at, end, PART_MAIN};
    g_array_append_val(cursor->walker->parts, piece);
    return end;
}

/* Returns the touched parts of a span, for whose rows the cursor is then ready. */
static GArray *enter_span(struct cursor *cursor, struct span span)
{
    GArray *touched = address_space_pages(cursor->walker->space, span, PAGES_TOUCHED);
    cursor->part = (struct heap_part){span, span.start, span.end, PART_MAIN};
    for (guint i = 0; i < touched->len; i++)
        cursor->credit +=
            span_overlap(g_array_index(touched, struct span, i), span) / CHUNK_ALIGNMENT;
    return touched;
}

/* Pieces of the break start anywhere. Returns the bytes between them, which glibc counts too. */
static uint64_t find_break_pieces(struct cursor *cursor, uint64_t base)
{
    const struct address_space *space = cursor->walker->space;
    struct span span = {base, address_space_area(space, base)->end};
    g_array_unref(enter_span(cursor, span));
    uint64_t between = 0;
    for (uint64_t done = base, at = base + -base % CHUNK_ALIGNMENT, end;
         at >= base && at + CHUNK_HEADER <= span.end && (end = add_piece(cursor, at));
         at = find_row(cursor, done = end, false))
        between += at - done;
    return between;
}

static void find_mapped_pieces(struct cursor *cursor, struct span run)
{
    g_autoptr(GArray) touched = enter_span(cursor, run);
    uint64_t at = run.start;
    for (guint i = 0; i < touched->len; i++) {
        struct span span = g_array_index(touched, struct span, i);
        for (at = MAX(at, span.start); at + LEAST_PAGE <= span.end;) {
            struct chunk_header header;
            address_space_read(cursor->walker->space, at, &header, sizeof header);
            uint64_t end = chunk_may_be_first(header) ? add_piece(cursor, at) : 0;
            at = end ? end : at + LEAST_PAGE;
        }
    }
}

void chunks_find_scattered(struct walker *walker)
{
    CLEANUP(cursor_deinit) struct cursor cursor = {0};
    cursor_init(&cursor, walker);
    uint64_t expected = 0, found = 0, lowest = UINT64_MAX;
    for (guint i = 0; i < walker->arenas->len; i++) {
        const struct arena *arena = &g_array_index(walker->arenas, struct arena, i);
        expected += arena->system_bytes;
        lowest = arena->scattered_from ? MIN(lowest, arena->scattered_from) : lowest;
    }
    if (lowest == UINT64_MAX)
        return;
    found += find_break_pieces(&cursor, lowest);
    g_autoptr(GArray) runs = walker_unclaimed(walker);
    for (guint i = 0; i < runs->len; i++)
        find_mapped_pieces(&cursor, g_array_index(runs, struct span, i));
    for (guint i = 0; i < walker->parts->len; i++) {
        const struct heap_part *part = &g_array_index(walker->parts, struct heap_part, i);
        found += part->last - part->span.start;
    }
    if (found < expected)
        walker_report(walker, HEAP_UNCERTAIN,
                      "the arenas have %" PRIu64 " bytes, of which %" PRIu64 " were found",
                      expected, found);
}

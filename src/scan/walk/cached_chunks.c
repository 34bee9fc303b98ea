#include "scan/walk/cached_chunks.h"

#include "base/compare.h"
#include "scan/walk/thread_cache.h"

#include <string.h>

enum {
    LINK_SHIFT = 12,
    TRIAL_STEPS = 32,
    FIRST_REACH = 1 << 10, /* Of the search through thread-local storage. */
    LAST_REACH = 64 << 20,
    PIECE_WORDS = 512,
    NEIGHBOURS = 3, /* Words between the variables `tcache` and `thread_arena`, at most. */
};

enum mark { LIVE, CACHED, CACHE };

struct free_list {
    uint64_t head;     /* A block's start. */
    uint64_t bias;     /* From a link to that: fast bins point to headers. */
    struct span sizes; /* Of its chunks. */
};

struct sifter {
    struct walker *walker;
    const struct block_table *blocks;
    uint8_t *marks;
    GArray *lists;
    GHashTable *arenas;
};

static uint32_t block_at(const struct sifter *sifter, uint64_t start)
{
    uint32_t block = block_table_find(sifter->blocks, start);
    return block != NO_BLOCK && sifter->blocks->starts[block] == start ? block : NO_BLOCK;
}

static uint32_t member_at(const struct sifter *sifter, struct span sizes, uint64_t start)
{
    uint32_t block = block_at(sifter, start);
    return block != NO_BLOCK && span_holds(sizes, sifter->blocks->sizes[block] + WORD) ? block
                                                                                       : NO_BLOCK;
}

/* From 2.32 on, a link is mixed with its own address. */
static uint64_t follow(const struct sifter *sifter, const struct free_list *list, uint32_t block,
                       bool is_mixed)
{
    uint64_t link = sifter->walker->first_words[block] ^
                    (is_mixed ? sifter->blocks->starts[block] >> LINK_SHIFT : 0);
    return link ? link + list->bias : 0;
}

/* At low addresses a link may lead to a block either way, so one is no proof. */
static size_t count_sound_lists(const struct sifter *sifter, bool is_mixed)
{
    size_t count = 0;
    for (guint i = 0; i < sifter->lists->len; i++) {
        const struct free_list *list = &g_array_index(sifter->lists, struct free_list, i);
        uint64_t start = list->head;
        size_t steps = 0;
        for (uint32_t block; start && steps < TRIAL_STEPS &&
                             (block = member_at(sifter, list->sizes, start)) != NO_BLOCK;
             steps++)
            start = follow(sifter, list, block, is_mixed);
        count += start ? steps : 2 * (size_t)TRIAL_STEPS;
    }
    return count;
}

static void mark_list(struct sifter *sifter, const struct free_list *list, bool is_mixed)
{
    for (uint64_t start = list->head, from = start; start;) {
        uint32_t block = member_at(sifter, list->sizes, start);
        if (block == NO_BLOCK || sifter->marks[block] != LIVE) {
            walker_report_damage(sifter->walker, "a list of free chunks", from);
            return;
        }
        sifter->marks[block] = CACHED;
        from = start;
        start = follow(sifter, list, block, is_mixed);
    }
}

static void add_list(struct sifter *sifter, uint64_t link, uint64_t bias, struct span sizes)
{
    if (link)
        g_array_append_vals(sifter->lists, &(struct free_list){link + bias, bias, sizes}, 1);
}

/* Returns its block, or NO_BLOCK if the block's size is no cache's. */
static uint32_t read_cache(const struct sifter *sifter, uint64_t start, struct thread_cache *cache,
                           enum cache_likeness *likeness)
{
    uint32_t block = block_at(sifter, start);
    char bytes[CACHE_MOST_SIZE];
    size_t size = block == NO_BLOCK ? 0 : sifter->blocks->sizes[block];
    *likeness = CACHE_UNLIKE;
    if (!thread_cache_may_have_size(size) ||
        !address_space_read(sifter->walker->space, start, bytes, size) ||
        !thread_cache_parse(cache, bytes, size) ||
        (sifter->walker->is_from_2_43 && cache->bins != CACHE_MOST_BINS))
        return NO_BLOCK;
    *likeness = thread_cache_judge(bytes, size);
    for (size_t bin = 0; *likeness == CACHE_IN_USE && bin < cache->bins; bin++)
        if (cache->heads[bin] &&
            member_at(sifter, thread_cache_sizes(bin), cache->heads[bin]) == NO_BLOCK)
            *likeness = CACHE_UNLIKE;
    return block;
}

/* One that a thread points to may be in the middle of a change, or damaged. */
static void add_cache(struct sifter *sifter, uint64_t start, bool is_certain)
{
    struct thread_cache cache;
    enum cache_likeness likeness;
    uint32_t block = read_cache(sifter, start, &cache, &likeness);
    if (block == NO_BLOCK || sifter->marks[block] == CACHE ||
        (!is_certain && likeness != CACHE_IN_USE))
        return;
    sifter->marks[block] = CACHE;
    sifter->walker->walk->thread_caches++;
    for (size_t bin = 0; bin < cache.bins; bin++)
        add_list(sifter, cache.heads[bin], 0, thread_cache_sizes(bin));
}

/* `word` has NEIGHBOURS on either side. */
static bool is_cache_variable(const struct sifter *sifter, const uint64_t *word)
{
    struct thread_cache cache;
    enum cache_likeness likeness;
    if (read_cache(sifter, *word, &cache, &likeness) == NO_BLOCK)
        return false;
    bool is_beside_arena = false;
    for (int i = -NEIGHBOURS; i <= NEIGHBOURS; i++)
        is_beside_arena |= g_hash_table_contains(sifter->arenas, GSIZE_TO_POINTER(word[i]));
    return likeness > CACHE_ZEROS || (likeness == CACHE_ZEROS && is_beside_arena);
}

/* Returns the variable's address that is nearest to the thread pointer, or zero. */
static uint64_t search_storage(const struct sifter *sifter, struct span span, bool downwards)
{
    const struct address_space *space = sifter->walker->space;
    g_autoptr(GArray) touched = address_space_pages(space, span, PAGES_TOUCHED);
    uint64_t found = 0, words[PIECE_WORDS + 2 * NEIGHBOURS];
    for (guint i = 0; i < touched->len; i++) {
        struct span part = g_array_index(touched, struct span, i);
        for (uint64_t at = part.start; at < part.end; at += (uint64_t)PIECE_WORDS * WORD) {
            size_t count = MIN((part.end - at) / WORD, PIECE_WORDS);
            address_space_read(space, at - (uint64_t)NEIGHBOURS * WORD, words,
                               (count + 2 * (size_t)NEIGHBOURS) * WORD);
            for (size_t word = 0; word < count; word++)
                if ((downwards || !found) && is_cache_variable(sifter, words + NEIGHBOURS + word))
                    found = at + word * WORD;
        }
    }
    return found;
}

/* libc's variable `tcache` lies at the same distance from each thread's pointer, behind the
 * executable's own. Beyond it lie stacks, with stale copies. Returns zero if no thread has a cache.
 */
static uint64_t find_cache_offset(const struct sifter *sifter, const GArray *thread_pointers)
{
    const struct address_space *space = sifter->walker->space;
    for (uint64_t near = 0, far = FIRST_REACH; far <= LAST_REACH; near = far, far *= 2) {
        uint64_t best = 0, least = UINT64_MAX;
        for (guint i = 0; i < thread_pointers->len; i++) {
            uint64_t pointer = g_array_index(thread_pointers, uint64_t, i), self = 0;
            const struct smaps_area *area = address_space_area(space, pointer);
            /* On x86-64 it points to itself, and the storage lies below. */
            address_space_read(space, pointer, &self, sizeof self);
            bool downwards = self == pointer;
            struct span span = downwards
                                   ? (struct span){excess(pointer, far), excess(pointer, near)}
                                   : (struct span){pointer + near, pointer + far};
            uint64_t found = search_storage(
                sifter, span_within(span, (struct span){area->start, area->end}), downwards);
            uint64_t distance = downwards ? pointer - found : found - pointer;
            if (found && distance < least) {
                best = found - pointer;
                least = distance;
            }
        }
        if (best)
            return best;
    }
    return 0;
}

static void add_threads_caches(struct sifter *sifter, const GArray *thread_pointers)
{
    uint64_t offset = find_cache_offset(sifter, thread_pointers);
    for (guint i = 0; offset && i < thread_pointers->len; i++) {
        uint64_t start = 0;
        address_space_read(sifter->walker->space,
                           g_array_index(thread_pointers, uint64_t, i) + offset, &start, WORD);
        add_cache(sifter, start, true);
    }
}

static void keep_live(const struct sifter *sifter)
{
    struct heap_walk *walk = sifter->walker->walk;
    struct block_table *blocks = sifter->walker->blocks;
    uint32_t kept = 0;
    uint64_t live_bytes = 0;
    for (uint32_t block = 0; block < blocks->count; block++) {
        uint64_t size = blocks->sizes[block];
        if (sifter->marks[block] == LIVE) {
            blocks->starts[kept] = blocks->starts[block];
            blocks->sizes[kept++] = size;
            live_bytes += size;
        } else if (sifter->marks[block] == CACHED) {
            walk->free_bytes += size + WORD;
            walk->free_chunks++;
        }
    }
    walk->live_bytes = live_bytes;
    blocks->count = kept;
}

void cached_chunks_remove(struct walker *walker, const GArray *thread_pointers)
{
    g_autofree uint8_t *marks = g_malloc0(walker->blocks->count + 1);
    g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(struct free_list));
    g_autoptr(GHashTable) arenas = g_hash_table_new(NULL, NULL);
    struct sifter sifter = {walker, walker->blocks, marks, lists, arenas};
    for (guint i = 0; i < walker->arenas->len; i++) {
        const struct arena *arena = &g_array_index(walker->arenas, struct arena, i);
        g_hash_table_add(arenas, GSIZE_TO_POINTER(arena->address));
        for (size_t bin = 0; bin < FAST_BINS; bin++)
            add_list(&sifter, arena->fast_bins[bin], CHUNK_HEADER, thread_cache_sizes(bin));
    }
    if (thread_pointers && walker->blocks->count)
        add_threads_caches(&sifter, thread_pointers);
    /* A forked child still has the caches of its parent's other threads. */
    for (guint i = 0; i < walker->likely_caches->len; i++)
        add_cache(&sifter, g_array_index(walker->likely_caches, uint64_t, i), false);
    bool is_mixed = count_sound_lists(&sifter, true) >= count_sound_lists(&sifter, false);
    for (guint i = 0; i < lists->len; i++)
        mark_list(&sifter, &g_array_index(lists, struct free_list, i), is_mixed);
    keep_live(&sifter);
}

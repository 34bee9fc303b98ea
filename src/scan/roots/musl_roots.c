#include "scan/roots/musl_roots.h"

#include "scan/hold/musl_threads.h"

#include <unistd.h>

enum { WORD = sizeof(uint64_t), UNIT = 16, SLOT_END = 4, META_PAGE = 4096, LONG_SLACK = 5 };

/* musl's allocator cuts a group into slots, and describes it elsewhere. */
struct block_header {
    uint32_t long_offset;
    uint8_t has_long_offset;
    uint8_t slot : 5, slack : 3;
    uint16_t offset; /* From the group's first slot, in units. */
};

struct group_meta {
    uint64_t previous, next, group;
    uint32_t available, freed;
    uint64_t last_slot : 5, is_freeable : 1, size_class : 6, pages : 52;
};

static uint64_t stride_of(const struct group_meta *meta)
{
    static const uint16_t units[64] = {1,    2,    3,    4,    5,    6,    7,    8,    9,    10,
                                       12,   15,   18,   20,   25,   31,   36,   42,   50,   63,
                                       72,   84,   102,  127,  146,  170,  204,  255,  292,  340,
                                       409,  511,  584,  682,  818,  1023, 1169, 1364, 1637, 2047,
                                       2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};
    return !meta->last_slot && meta->pages ? (uint64_t)meta->pages * META_PAGE - UNIT
                                           : (uint64_t)units[meta->size_class] * UNIT;
}

/* The live block that starts at the address, by the checks that free() makes. Empty if none. */
static struct span block_at(const struct address_space *space, uint64_t address)
{
    struct block_header header;
    struct group_meta meta;
    uint64_t meta_at;
    if (address % UNIT || !address_space_area(space, address)->writable ||
        address_space_area(space, address)->shared ||
        !address_space_read(space, address - sizeof header, &header, sizeof header))
        return (struct span){0};
    uint64_t offset = header.has_long_offset ? header.long_offset : header.offset;
    uint64_t slots = address - offset * UNIT;
    if (header.slack > LONG_SLACK || address_space_area(space, slots - UNIT)->shared ||
        !address_space_read(space, slots - UNIT, &meta_at, sizeof meta_at) ||
        address_space_area(space, meta_at)->inode ||
        !address_space_read(space, meta_at, &meta, sizeof meta) || meta.group != slots - UNIT ||
        header.slot > meta.last_slot || (meta.available | meta.freed) >> header.slot & 1)
        return (struct span){0};
    uint64_t stride = stride_of(&meta);
    struct span slot = {slots + header.slot * stride,
                        slots + (header.slot + 1) * stride - SLOT_END};
    uint32_t slack = header.slack;
    if (slack == LONG_SLACK)
        address_space_read(space, slot.end - sizeof slack, &slack, sizeof slack);
    return stride && span_holds(slot, address) && slack < slot.end - address
               ? (struct span){address, (slot.end - slack) / WORD * WORD}
               : (struct span){0};
}

/* The first thread's storage is such a block, and a root of its own. */
static bool is_storage(const struct root_sources *sources, struct span block)
{
    return span_holds(block, sources->process->main_descriptor);
}

typedef void word_visitor(void *context, uint64_t where, uint64_t value);

static void visit_words(const struct address_space *space, struct span span, word_visitor *visit,
                        void *context)
{
    g_autofree uint64_t *window = g_malloc(MIN(span.end - span.start, POINTERS_WINDOW_SIZE));
    for (uint64_t at = span.start; at < span.end; at += POINTERS_WINDOW_SIZE) {
        size_t size = MIN(span.end - at, POINTERS_WINDOW_SIZE);
        address_space_read(space, at, window, size);
        for (size_t i = 0; i < size / WORD; i++)
            if (window[i])
                visit(context, at + i * WORD, window[i]);
    }
}

struct search {
    struct pointers *pointers;
    const struct root_sources *sources;
    GHashTable *seen;
    GArray *found; /* struct span */
};

static void note_inner_block(void *context, G_GNUC_UNUSED uint64_t where, uint64_t value)
{
    struct search *search = context;
    if (value % UNIT || !address_space_area(search->pointers->space, value)->writable ||
        block_table_find(search->pointers->blocks, value) != NO_BLOCK ||
        !g_hash_table_add(search->seen, GSIZE_TO_POINTER(value)))
        return;
    struct span block = block_at(search->pointers->space, value);
    if (block.start < block.end && !is_storage(search->sources, block))
        g_array_append_val(search->found, block);
}

void musl_roots_link_inner_blocks(struct pointers *pointers, const struct root_sources *sources)
{
    struct hold_range data = sources->process->musl_data;
    if (data.start >= data.end || !address_space_area(pointers->space, data.end - 1)->end)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct search search = {pointers, sources, seen, found};
    visit_words(pointers->space, (struct span){data.start, data.end}, note_inner_block, &search);
    for (guint i = 0; i < found->len; i++) {
        struct span block = g_array_index(found, struct span, i);
        pointers_link(pointers, block);
        visit_words(pointers->space, block, note_inner_block, &search);
    }
}

static void link_result(void *context, uint64_t where, uint64_t value)
{
    struct pointers *pointers = context;
    struct musl_thread thread;
    /* Joining unmaps it. */
    if (value == where && musl_threads_read(pointers->space, where, &thread) && !thread.tid &&
        thread.state == MUSL_THREAD_EXITED && where - thread.map_start < thread.map_size)
        pointers_link_value(pointers, thread.result);
}

static void search_touched(struct pointers *pointers, struct span span)
{
    uint64_t page = (uint64_t)getpagesize();
    span = (struct span){(span.start + page - 1) & -page, span.end & -page};
    if (span.start >= span.end)
        return;
    g_autoptr(GArray) parts = address_space_pages(pointers->space, span, PAGES_TOUCHED);
    for (guint i = 0; i < parts->len; i++)
        visit_words(pointers->space, g_array_index(parts, struct span, i), link_result, pointers);
}

/* A thread leaves musl's list as it ends, and the kernel joins its mapping to the heap's. So its
 * descriptor, which points to itself, is looked for in the pages that hold no block. */
void musl_roots_link_unjoined(struct pointers *pointers, const struct root_sources *sources)
{
    const struct held_process *process = sources->process;
    uint64_t region_size = 0;
    address_space_read(pointers->space, process->region_size_at, &region_size, sizeof region_size);
    struct span recorder = {process->region, process->region + region_size};
    for (guint i = 0; process->musl_data.end && i < pointers->space->map.areas->len; i++) {
        const struct smaps_area *area = smaps_area(&pointers->space->map, i);
        struct span span = {area->start, area->end};
        if (area->writable && !area->inode && !*area->name && !span_overlap(recorder, span))
            pointers_visit_between_blocks(pointers, span, search_touched);
    }
}

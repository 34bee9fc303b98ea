#include "formats/log/mappings.h"

#include "base/copy.h"

enum { PAGE_BYTES = 4096 };

GSequence *log_mappings_create(void)
{
    return g_sequence_new(g_free);
}

struct log_mapping log_mapping_of(uint64_t start, uint64_t size, uint32_t owner)
{
    uint64_t end = 0;
    if (__builtin_add_overflow(start, size, &end) ||
        __builtin_add_overflow(end, -size % PAGE_BYTES, &end))
        end = UINT64_MAX;
    return (struct log_mapping){start, end, owner};
}

static gint compare_ends(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    const struct log_mapping *a = left;
    const struct log_mapping *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

void log_mappings_add(GSequence *mappings, struct log_mapping mapping)
{
    g_sequence_insert_sorted(mappings, copy_of(&mapping, sizeof mapping), compare_ends, NULL);
}

void log_mappings_cut(GSequence *mappings, struct log_mapping range, log_unmapped *unmapped,
                      void *context)
{
    while (range.start < range.end) {
        GSequenceIter *next = g_sequence_search(mappings, &(struct log_mapping){.end = range.start},
                                                compare_ends, NULL);
        if (g_sequence_iter_is_end(next))
            return;
        struct log_mapping old = *(struct log_mapping *)g_sequence_get(next);
        if (old.start >= range.end)
            return;
        g_sequence_remove(next);
        struct log_mapping part = {MAX(old.start, range.start), MIN(old.end, range.end), old.owner};
        if (old.start < part.start)
            log_mappings_add(mappings, (struct log_mapping){old.start, part.start, old.owner});
        if (part.end < old.end)
            log_mappings_add(mappings, (struct log_mapping){part.end, old.end, old.owner});
        if (unmapped)
            unmapped(part, (old.start < part.start) + (part.end < old.end), context);
        range.start = part.end;
    }
}

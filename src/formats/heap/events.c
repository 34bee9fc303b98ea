#include "formats/heap/events.h"

#include "formats/heap/container.h"
#include "profile/event.h"

#include <string.h>
#include <sys/resource.h>

enum {
    SECTION_ROWS = 1 << 15,
    MOST_PACKED_BYTES = 512 << 20,
    /* Joining the sections makes copies, and the rest of the profile needs room too. */
    ADDRESS_SPACE_PER_PACKED_BYTE = 16,
};

struct packer {
    GArray *sections;
    struct heap_strings *strings;
    struct event *rows;
    size_t count;
    uint64_t room_bytes;
    bool full;
};

struct heap_events {
    struct event_source source;
    const struct profile *profile;
    GPtrArray *sections; /* GBytes, as stored. */
    GPtrArray *strings;
    char *name;
};

static size_t add_section(struct packer *packer, enum heap_table_kind kind, const void *rows,
                          size_t count)
{
    const struct heap_table *table = &heap_tables[kind];
    GBytes *stored = heap_columns_pack(table, rows, count, packer->strings);
    heap_sections_add(packer->sections, table->tag, false, stored);
    return g_bytes_get_size(stored);
}

static void flush(struct packer *packer)
{
    size_t size = packer->count ? add_section(packer, HEAP_EVENTS, packer->rows, packer->count) : 0;
    packer->room_bytes -= MIN(size, packer->room_bytes);
    packer->count = 0;
}

static bool pack_event(const struct event *event, void *context)
{
    struct packer *packer = context;
    if (packer->count == SECTION_ROWS)
        flush(packer);
    packer->full = !packer->room_bytes;
    if (!packer->full)
        packer->rows[packer->count++] = *event;
    return !packer->full;
}

static uint64_t room_for_events(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return MIN(MOST_PACKED_BYTES, limit.rlim_cur / ADDRESS_SPACE_PER_PACKED_BYTE);
}

const char *heap_events_pack(GArray *sections, const struct profile *profile,
                             struct heap_strings *strings)
{
    g_autofree struct event *rows = g_new(struct event, SECTION_ROWS);
    struct packer packer = {sections, strings, rows, .room_bytes = room_for_events()};
    struct error error;
    bool sound = profile->events->visit(profile->events, pack_event, &packer, &error);
    flush(&packer);
    struct event_source summary = *profile->events;
    summary.cut |= packer.full || !sound;
    add_section(&packer, HEAP_EVENT_SUMMARY, &summary, 1);
    if (packer.full)
        return "The later events were not saved: they passed the limit of 512 MiB, or a sixteenth "
               "of the address space. The other figures go on to the end.";
    return sound ? NULL : "Some events were damaged, and were not saved.";
}

/* Fails if the section is damaged, or empty. */
static bool unpack(GBytes *stored, enum heap_table_kind kind, GArray *rows, size_t most_rows,
                   const GPtrArray *strings)
{
    g_autoptr(GBytes) content = heap_decompress(stored);
    return content &&
           heap_columns_decode(&heap_tables[kind], reader_of(content), rows, most_rows, strings) &&
           rows->len > 1;
}

static bool is_valid(const struct event *event, const struct profile *profile)
{
    return event->kind <= EVENT_OTHER && event->process.index &&
           event->process.index < profile->processes->len &&
           event->stack.index < profile->stacks->len;
}

static bool visit_all(struct event_source *source, event_visitor *visitor, void *context,
                      struct error *error)
{
    const struct heap_events *events = (const struct heap_events *)source;
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(struct event));
    for (guint i = 0; i < events->sections->len; i++) {
        if (!unpack(events->sections->pdata[i], HEAP_EVENTS, rows, SECTION_ROWS, events->strings))
            return heap_damaged(error, events->name, "some of its events are corrupt");
        for (guint row = 1; row < rows->len; row++) {
            const struct event *event = &g_array_index(rows, struct event, row);
            if (!is_valid(event, events->profile))
                return heap_damaged(error, events->name, "one of its events is malformed");
            if (!visitor(event, context))
                return true;
        }
    }
    return true;
}

static void destroy(struct event_source *source)
{
    struct heap_events *events = (struct heap_events *)source;
    g_ptr_array_unref(events->sections);
    g_ptr_array_unref(events->strings);
    g_free(events->name);
    g_free(events);
}

bool heap_events_attach(struct profile *profile, const GArray *sections, GPtrArray *strings,
                        const char *name)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    GBytes *summary = NULL;
    for (guint i = 0; i < sections->len; i++) {
        const struct heap_section *section = &g_array_index(sections, struct heap_section, i);
        if (g_str_equal(section->tag, heap_tables[HEAP_EVENTS].tag))
            g_ptr_array_add(kept, g_bytes_ref(section->stored));
        else if (g_str_equal(section->tag, heap_tables[HEAP_EVENT_SUMMARY].tag))
            summary = section->stored;
    }
    if (!summary)
        return kept->len == 0;
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(struct event_source));
    if (!unpack(summary, HEAP_EVENT_SUMMARY, rows, 1, strings))
        return false;
    struct heap_events *events = g_new(struct heap_events, 1);
    *events =
        (struct heap_events){g_array_index(rows, struct event_source, 1), profile,
                             g_steal_pointer(&kept), g_ptr_array_ref(strings), g_strdup(name)};
    events->source.visit = visit_all;
    events->source.destroy = destroy;
    profile->events = &events->source;
    return true;
}

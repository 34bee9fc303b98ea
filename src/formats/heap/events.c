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
    g_autoptr(GString) content = heap_columns_encode(table, rows, count, packer->strings);
    struct heap_section section = {.stored = heap_compress(content->str, content->len)};
    g_strlcpy(section.tag, table->tag, sizeof section.tag);
    g_array_append_val(packer->sections, section);
    return g_bytes_get_size(section.stored);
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

/* Returns how many rows it filled, or zero if the section is damaged. */
static size_t unpack(GBytes *stored, enum heap_table_kind kind, void *rows, size_t most_rows,
                     const GPtrArray *strings)
{
    g_autoptr(GBytes) content = heap_decompress(stored);
    struct heap_columns columns;
    bool sound = content && heap_columns_find(&columns, &heap_tables[kind], content) &&
                 columns.row_count <= most_rows && heap_columns_decode(&columns, rows, strings);
    return sound ? columns.row_count : 0;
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
    g_autofree struct event *rows = g_new0(struct event, SECTION_ROWS);
    for (guint i = 0; i < events->sections->len; i++) {
        size_t count = unpack(g_ptr_array_index(events->sections, i), HEAP_EVENTS, rows,
                              SECTION_ROWS, events->strings);
        if (!count)
            return heap_damaged(error, events->name, "some of its events are corrupt");
        for (const struct event *event = rows; event < rows + count; event++) {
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

static GBytes *keep(GBytes *stored, GBytes *file)
{
    size_t size = 0;
    const char *start = g_bytes_get_data(stored, &size);
    return file ? g_bytes_new_from_bytes(file, start - (const char *)g_bytes_get_data(file, NULL),
                                         size)
                : g_bytes_new(start, size);
}

bool heap_events_attach(struct profile *profile, const GArray *sections, GBytes *file,
                        GPtrArray *strings, const char *name)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    GBytes *summary = NULL;
    for (guint i = 0; i < sections->len; i++) {
        const struct heap_section *section = &g_array_index(sections, struct heap_section, i);
        if (g_str_equal(section->tag, heap_tables[HEAP_EVENTS].tag))
            g_ptr_array_add(kept, keep(section->stored, file));
        else if (g_str_equal(section->tag, heap_tables[HEAP_EVENT_SUMMARY].tag))
            summary = section->stored;
    }
    if (!summary)
        return kept->len == 0;
    struct heap_events *events = g_new(struct heap_events, 1);
    *events = (struct heap_events){{.visit = visit_all, .destroy = destroy},
                                   profile,
                                   g_steal_pointer(&kept),
                                   g_ptr_array_ref(strings),
                                   g_strdup(name)};
    profile->events = &events->source;
    return unpack(summary, HEAP_EVENT_SUMMARY, &events->source, 1, strings) == 1;
}

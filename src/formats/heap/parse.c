/* The reading half of heap_file.h. */
#include "formats/heap/file.h"

#include "formats/heap/check.h"
#include "formats/heap/columns.h"
#include "formats/heap/container.h"
#include "formats/heap/events.h"
#include "profile/leaks.h"
#include "profile/waste.h"

#include <string.h>

struct parser {
    struct profile *profile;
    const GArray *sections;
    GPtrArray *strings; /* By number. */
    const char *name;
    struct error *error;
};

static bool bad_section(const struct parser *parser, const char *tag, const char *state)
{
    g_autofree char *fault = g_strdup_printf("its %s section is %s", tag, state);
    return heap_damaged(parser->error, parser->name, fault);
}

static bool is_known(const char *tag)
{
    for (size_t kind = 0; kind < HEAP_TABLE_KINDS; kind++)
        if (g_str_equal(tag, heap_tables[kind].tag))
            return true;
    return g_str_equal(tag, HEAP_STRINGS_TAG);
}

static bool check_required_sections(const struct parser *parser)
{
    for (guint i = 0; i < parser->sections->len; i++) {
        const struct heap_section *section =
            &g_array_index(parser->sections, struct heap_section, i);
        if (section->required && !is_known(section->tag))
            return error_set(parser->error,
                             "%s: written by a newer heapledger (this one does not know its %s "
                             "section); upgrade to read it",
                             parser->name, section->tag);
    }
    return true;
}

/* Returns how many sections have the tag. */
static size_t find_section(const struct parser *parser, const char *tag, GBytes **stored)
{
    size_t matches = 0;
    for (guint i = 0; i < parser->sections->len; i++) {
        const struct heap_section *section =
            &g_array_index(parser->sections, struct heap_section, i);
        if (g_str_equal(section->tag, tag) && matches++ == 0)
            *stored = section->stored;
    }
    return matches;
}

static GBytes *unpack_section(const struct parser *parser, const char *tag)
{
    GBytes *stored = NULL;
    size_t matches = find_section(parser, tag, &stored);
    GBytes *content = matches == 1 ? heap_decompress(stored) : NULL;
    if (!content)
        bad_section(parser, tag, matches == 1 ? "corrupt" : matches ? "repeated" : "missing");
    return content;
}

/* Reads `array`'s rows, of which there must be just one for the run. */
static bool parse_table(const struct parser *parser, enum heap_table_kind kind, GArray *array)
{
    const struct heap_table *table = &heap_tables[kind];
    g_autoptr(GBytes) content = unpack_section(parser, table->tag);
    if (!content)
        return false;
    return (heap_columns_decode(table, reader_of(content), array, kind == HEAP_RUN ? 1 : SIZE_MAX,
                                parser->strings) &&
            (kind != HEAP_RUN || array->len == 2)) ||
           bad_section(parser, table->tag, "malformed");
}

/* Gives a frame or a tick the next `count` rows of its table. */
static uint32_t claim_rows(uint64_t *next, uint32_t count)
{
    uint32_t first = count ? (uint32_t)*next : 0;
    *next += count;
    return first;
}

static const char *link_ranges(struct profile *profile)
{
    uint64_t next = 1;
    for (uint32_t i = 1; i < profile->frames->len; i++) {
        struct frame *frame = profile_frame(profile, (struct frame_id){i});
        frame->first_location = claim_rows(&next, frame->location_count);
    }
    if (next != profile->locations->len)
        return "its frames and locations do not match";

    next = 1;
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        struct tick *tick = profile_tick(profile, i);
        tick->first_sample = claim_rows(&next, tick->sample_count);
    }
    return next == profile->samples->len ? NULL : "its ticks and samples do not match";
}

static void sum_sample_changes(struct profile *profile)
{
    g_autofree uint64_t *live = g_new0(uint64_t, profile->sites->len);
    for (uint32_t i = 1; i < profile->samples->len; i++) {
        struct sample *sample = profile_sample(profile, i);
        live[sample->site.index] += sample->live;
        sample->live = live[sample->site.index];
    }
}

static bool parse_tables(const struct parser *parser)
{
    /* The run's row is the profile itself, of which the columns fill only some members. */
    g_autoptr(GArray) run = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct profile)), 1);
    if (!parse_table(parser, HEAP_RUN, g_array_append_vals(run, parser->profile, 1)))
        return false;
    *parser->profile = g_array_index(run, struct profile, 1);
    GBytes *stored = NULL;
    bool has_scan = find_section(parser, heap_tables[HEAP_SCANS].tag, &stored);
    for (enum heap_table_kind kind = 0; kind < HEAP_TABLE_KINDS; kind++) {
        GArray *rows = heap_table_rows(parser->profile, kind);
        if (rows &&
            (heap_table_is_due(kind, has_scan) ||
             find_section(parser, heap_tables[kind].tag, &stored)) &&
            !parse_table(parser, kind, rows))
            return false;
    }
    return true;
}

bool heap_file_parse(struct profile *profile, GBytes *file, const char *name, struct error *error)
{
    g_autoptr(GArray) sections = heap_container_split(file, name, error);
    struct parser parser = {profile, sections, NULL, name, error};
    if (!sections || !check_required_sections(&parser))
        return false;
    g_autoptr(GBytes) text = unpack_section(&parser, HEAP_STRINGS_TAG);
    if (!text)
        return false;
    struct reader reader = reader_of(text);
    g_autoptr(GPtrArray) strings = parser.strings = heap_strings_read(&reader, profile);
    if (reader.failed)
        return bad_section(&parser, HEAP_STRINGS_TAG, "malformed");
    if (!parse_tables(&parser))
        return false;

    const char *fault = link_ranges(profile);
    if (!fault)
        fault = heap_find_fault(profile);
    if (fault)
        return heap_damaged(error, name, fault);
    if (!heap_events_attach(profile, sections, strings, name))
        return bad_section(&parser, heap_tables[HEAP_EVENT_SUMMARY].tag, "missing or corrupt");
    sum_sample_changes(profile);
    leaks_book(profile);
    waste_book(profile);
    return true;
}

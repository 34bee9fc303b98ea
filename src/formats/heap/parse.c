/* The reading half of heap_file.h. */
#include "formats/heap/file.h"

#include "formats/heap/check.h"
#include "formats/heap/columns.h"
#include "formats/heap/container.h"
#include "formats/heap/events.h"
#include "profile/leaks.h"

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

static GBytes *unpack_section(const struct parser *parser, const char *tag)
{
    GBytes *stored = NULL;
    size_t matches = 0;
    for (guint i = 0; i < parser->sections->len; i++) {
        const struct heap_section *section =
            &g_array_index(parser->sections, struct heap_section, i);
        if (g_str_equal(section->tag, tag)) {
            stored = section->stored;
            matches++;
        }
    }
    if (matches != 1) {
        bad_section(parser, tag, matches ? "repeated" : "missing");
        return NULL;
    }
    GBytes *content = heap_decompress(stored);
    if (!content)
        bad_section(parser, tag, "corrupt");
    return content;
}

static bool parse_strings(const struct parser *parser)
{
    g_autoptr(GBytes) content = unpack_section(parser, HEAP_STRINGS_TAG);
    if (!content)
        return false;
    struct reader reader = {0};
    reader.bytes = g_bytes_get_data(content, &reader.size);
    g_ptr_array_add(parser->strings, NULL);
    while (reader_left(&reader))
        g_ptr_array_add(parser->strings,
                        (void *)profile_intern(parser->profile, reader_string(&reader)));
    return !reader.failed || bad_section(parser, HEAP_STRINGS_TAG, "malformed");
}

/* Without an array, the table's one row is the profile itself. */
static bool parse_table(const struct parser *parser, enum heap_table_kind kind, GArray *array)
{
    const struct heap_table *table = &heap_tables[kind];
    g_autoptr(GBytes) content = unpack_section(parser, table->tag);
    if (!content)
        return false;
    struct heap_columns columns;
    if (!heap_columns_find(&columns, table, content) || (!array && columns.row_count != 1))
        return bad_section(parser, table->tag, "malformed");

    void *rows = parser->profile;
    if (array)
        rows = g_array_set_size(array, (guint)columns.row_count + 1)->data + table->row_size;
    return heap_columns_decode(&columns, rows, parser->strings) ||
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

static bool has_table(const struct parser *parser, enum heap_table_kind kind)
{
    for (guint i = 0; i < parser->sections->len; i++)
        if (g_str_equal(g_array_index(parser->sections, struct heap_section, i).tag,
                        heap_tables[kind].tag))
            return true;
    return false;
}

static bool parse_scans(const struct parser *parser)
{
    return !has_table(parser, HEAP_SCANS) ||
           (parse_table(parser, HEAP_SCANS, parser->profile->scans) &&
            parse_table(parser, HEAP_LEAKS, parser->profile->leaks) &&
            parse_table(parser, HEAP_HOLDERS, parser->profile->holders));
}

static bool parse_if_present(const struct parser *parser, enum heap_table_kind kind, GArray *array)
{
    return !has_table(parser, kind) || parse_table(parser, kind, array);
}

static bool parse_tables(const struct parser *parser)
{
    const struct profile *profile = parser->profile;
    return parse_table(parser, HEAP_RUN, NULL) &&
           parse_table(parser, HEAP_MODULES, profile->modules) &&
           parse_table(parser, HEAP_FRAMES, profile->frames) &&
           parse_table(parser, HEAP_LOCATIONS, profile->locations) &&
           parse_table(parser, HEAP_STACKS, profile->stacks) &&
           parse_table(parser, HEAP_PROCESSES, profile->processes) &&
           parse_table(parser, HEAP_SITES, profile->sites) &&
           parse_table(parser, HEAP_TICKS, profile->ticks) &&
           parse_table(parser, HEAP_SAMPLES, profile->samples) && parse_scans(parser) &&
           parse_if_present(parser, HEAP_ACTIVITIES, profile->activities) &&
           parse_if_present(parser, HEAP_RESIDENTS, profile->residents) &&
           parse_if_present(parser, HEAP_POSSIBLE_HOLDS, profile->possible_holds) &&
           parse_if_present(parser, HEAP_HISTORY, profile->history) &&
           parse_if_present(parser, HEAP_MARKS, profile->marks) &&
           parse_table(parser, HEAP_NOTES, profile->notes);
}

static bool parse(struct profile *profile, const uint8_t *bytes, size_t size, GBytes *owner,
                  const char *name, struct error *error)
{
    g_autoptr(GArray) sections = heap_container_split(bytes, size, name, error);
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    struct parser parser = {profile, sections, strings, name, error};
    if (!sections || !check_required_sections(&parser) || !parse_strings(&parser) ||
        !parse_tables(&parser))
        return false;

    const char *fault = link_ranges(profile);
    if (!fault)
        fault = heap_find_fault(profile);
    if (fault)
        return heap_damaged(error, name, fault);
    if (!heap_events_attach(profile, sections, owner, strings, name))
        return bad_section(&parser, heap_tables[HEAP_EVENT_SUMMARY].tag, "missing or corrupt");
    sum_sample_changes(profile);
    leaks_book(profile);
    return true;
}

bool heap_file_parse(struct profile *profile, const uint8_t *bytes, size_t size, const char *name,
                     struct error *error)
{
    return parse(profile, bytes, size, NULL, name, error);
}

bool heap_file_parse_shared(struct profile *profile, GBytes *file, const char *name,
                            struct error *error)
{
    return parse(profile, g_bytes_get_data(file, NULL), g_bytes_get_size(file), file, name, error);
}

/* Which field of the profile each column of a .heap file holds, for the writer and the reader.
 *
 * Released files must stay readable: add tables, or columns at the end of one, and change none.
 */
#ifndef FORMATS_HEAP_SCHEMA_H
#define FORMATS_HEAP_SCHEMA_H

#include "profile/profile.h"

#include <stddef.h>
#include <stdint.h>

#define HEAP_STRINGS_TAG "STRS"

enum { HEAP_MAX_COLUMNS = 24 };

/* How a field becomes the varint that is stored. */
enum heap_coding {
    HEAP_PLAIN,
    HEAP_SIGNED, /* Zigzag. */
    HEAP_DELTA,  /* Less the row before, zigzag. */
    HEAP_BACK,   /* The row's own id, less this earlier id. */
    HEAP_STRING, /* Its number among the strings, or zero for NULL. */
};

struct heap_column {
    size_t offset, width; /* Of the field in its row. A field of one byte is a bool. */
    enum heap_coding coding;
    bool optional; /* Older files end before it, and it reads as zeros. */
};

struct heap_table {
    const char *tag;
    size_t row_size;
    size_t array; /* Where the profile has the rows, or zero if it has no such array. */
    struct heap_column columns[HEAP_MAX_COLUMNS + 1]; /* Ends with a width of zero. */
};

enum heap_table_kind {
    HEAP_RUN, /* One row: the profile's own fields. */
    HEAP_MODULES,
    HEAP_FRAMES,
    HEAP_LOCATIONS, /* In the order of their frames. */
    HEAP_STACKS,
    HEAP_PROCESSES,
    HEAP_SITES,
    HEAP_TICKS,
    HEAP_SAMPLES, /* In the order of their ticks, with `live` less the site's sample before. */
    HEAP_NOTES,
    HEAP_SCANS, /* These three are present only after a leak scan. */
    HEAP_LEAKS,
    HEAP_HOLDERS,
    HEAP_ACTIVITIES, /* These two are left out when empty. */
    HEAP_RESIDENTS,
    HEAP_EVENT_SUMMARY,  /* One row, present if events were kept. */
    HEAP_EVENTS,         /* Any number of sections. */
    HEAP_MARKS,          /* Left out when empty. */
    HEAP_POSSIBLE_HOLDS, /* Left out if a reader that does not know it can read the scans. */
    HEAP_HISTORY,        /* From here on they are optional, and left out when empty. */
    HEAP_PAGE_CENSUSES,
    HEAP_WASTES,
    HEAP_BARS,
    HEAP_BAD_FREES,
    HEAP_TYPED_BLOCKS,
    HEAP_LOOP_STEPS,
    HEAP_TABLE_KINDS
};

extern const struct heap_table heap_tables[HEAP_TABLE_KINDS];

static inline GArray *heap_table_rows(const struct profile *profile, enum heap_table_kind kind)
{
    size_t array = heap_tables[kind].array;
    return array ? *(GArray *const *)((const char *)profile + array) : NULL;
}

/* Whether a file has the table even if it is empty. */
static inline bool heap_table_is_due(enum heap_table_kind kind, bool has_scan)
{
    return kind <= (has_scan ? HEAP_HOLDERS : HEAP_NOTES);
}

#endif

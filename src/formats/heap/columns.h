/* Turns an array of rows into the columns of varints that a table's section holds, and back. */
#ifndef FORMATS_HEAP_COLUMNS_H
#define FORMATS_HEAP_COLUMNS_H

#include "base/reader.h"
#include "formats/heap/schema.h"

#include <glib.h>

/* Numbers interned strings from one, as they are first met. */
struct heap_strings {
    GHashTable *numbers;
    GString *text; /* The section's content: each string with its NUL. */
};

void heap_strings_init(struct heap_strings *strings);
void heap_strings_deinit(struct heap_strings *strings);

/* `rows` starts at the row with id one. */
GString *heap_columns_encode(const struct heap_table *table, const void *rows, size_t count,
                             struct heap_strings *strings);

/* A section's columns, found but not yet decoded. They borrow its content. */
struct heap_columns {
    const struct heap_table *table;
    size_t row_count; /* Each row is backed by a byte or more in each column. */
    size_t count;     /* Of those that the file has. */
    struct reader readers[HEAP_MAX_COLUMNS];
};

bool heap_columns_find(struct heap_columns *columns, const struct heap_table *table,
                       GBytes *content);

/* Fills `row_count` rows, or fails if a value does not fit its field. `strings` is indexed by
 * number. */
bool heap_columns_decode(struct heap_columns *columns, void *rows, const GPtrArray *strings);

#endif

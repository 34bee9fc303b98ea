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
/* Interns a section's strings, and lists them by number. */
GPtrArray *heap_strings_read(struct reader *section, struct profile *profile);

/* `rows` starts at the row with id one. */
GString *heap_columns_encode(const struct heap_table *table, const void *rows, size_t count,
                             struct heap_strings *strings);
/* The same, compressed. Returns NULL if the table is too large. */
GBytes *heap_columns_pack(const struct heap_table *table, const void *rows, size_t count,
                          struct heap_strings *strings);

/* Decodes a section into the rows of a zero-filled array that follow its placeholder, and sizes the
 * array to fit. Fails past `most_rows`, or if a value does not fit its field. */
bool heap_columns_decode(const struct heap_table *table, struct reader section, GArray *rows,
                         size_t most_rows, const GPtrArray *strings);

#endif

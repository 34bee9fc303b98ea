/* One unit's source lines, by address.
 *
 * libdw sorts all of a table's rows into one list. The rows of a function that the linker
 * discarded start at address zero, so there they end up among those of real code, and cannot be
 * told from them. This reader keeps sequences apart, and so needs to sort no rows either.
 */
#ifndef SYMBOLS_LINE_TABLE_H
#define SYMBOLS_LINE_TABLE_H

#include "profile/profile.h"
#include "symbols/line_header.h"
#include "symbols/range_table.h"

struct line_table {
    struct line_header header;
    GArray *rows;
    struct range_table sequences;
};

/* Of a damaged table, it keeps the whole sequences. The arguments must outlive it. */
void line_table_init(struct line_table *table, const struct line_sections *sections,
                     struct reader lines, const char *compile_folder);
void line_table_deinit(struct line_table *table);

/* The file and line, or zeros. */
struct location line_table_find(struct line_table *table, uint64_t address);

#endif

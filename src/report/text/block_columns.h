/* Lines up the names and the counts of blocks in a list of types or roots. */
#ifndef REPORT_TEXT_BLOCK_COLUMNS_H
#define REPORT_TEXT_BLOCK_COLUMNS_H

#include "report/text/layout.h"

/* It begins with zeros. */
struct block_columns {
    size_t name_width, count_width;
};

/* Call it for every row before printing any. */
void block_columns_widen(struct block_columns *columns, const struct layout *layout,
                         const char *name, uint64_t blocks);

/* Goes on from layout_start_row(). A name that leaves no room has its count on the next line. */
void block_columns_print(const struct block_columns *columns, struct layout *layout,
                         enum style style, const char *name, uint64_t blocks);

#endif

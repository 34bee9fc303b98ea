/* Finds which of many address ranges holds an address. Ranges may nest and overlap. */
#ifndef SYMBOLS_RANGE_TABLE_H
#define SYMBOLS_RANGE_TABLE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t reach; /* The largest end up to here, which tells a search when to stop. */
    uint64_t value;
};

/* A zeroed table is empty. It sorts itself at the first search after an addition. */
struct range_table {
    GArray *ranges;
    bool sorted;
};

void range_table_deinit(struct range_table *table);

/* Ignores an empty range. */
void range_table_add(struct range_table *table, uint64_t start, uint64_t end, uint64_t value);

/* The range that starts last among those holding `address`; of equals, the first added. */
const struct range *range_table_find(struct range_table *table, uint64_t address);

/* The next range with the same start that also holds `address`, or NULL. */
const struct range *range_table_next(const struct range_table *table, const struct range *range,
                                     uint64_t address);

#endif

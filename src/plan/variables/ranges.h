/* Arrays of struct plan_range. */
#ifndef PLAN_VARIABLES_RANGES_H
#define PLAN_VARIABLES_RANGES_H

#include "ledger/plan_layout.h"

#include <glib.h>

GArray *plan_ranges_create(void);

/* Ignores an empty one. */
void plan_ranges_add(GArray *ranges, uint64_t start, uint64_t end);

/* Sorts them, and joins those that overlap. */
void plan_ranges_sort(GArray *ranges);

/* The one that holds `address`, or NULL. They must be sorted. */
const struct plan_range *plan_ranges_find(const GArray *ranges, uint64_t address);

static inline struct plan_range plan_ranges_at(const GArray *ranges, guint index)
{
    return g_array_index(ranges, struct plan_range, index);
}

#endif

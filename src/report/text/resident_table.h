/* Where resident memory went, in a text report and in JSON. */
#ifndef REPORT_TEXT_RESIDENT_TABLE_H
#define REPORT_TEXT_RESIDENT_TABLE_H

#include "report/text/layout.h"

#include <jansson.h>

/* For the selected process that had most. */
void resident_table_print(struct layout *layout);

/* One line for a first screen, if the allocator keeps more than anything else takes. */
void resident_table_print_hint(struct layout *layout);

/* One line to follow the mappings' totals, if they are mostly reserved or untouched. */
void resident_table_print_reserve(struct layout *layout);

/* The largest selected process's, or null. */
json_t *resident_table_json(const struct selection *selection);

#endif

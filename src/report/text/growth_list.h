/* The stacks that keep growing. */
#ifndef REPORT_TEXT_GROWTH_LIST_H
#define REPORT_TEXT_GROWTH_LIST_H

#include "report/text/layout.h"

/* For a first screen: up to `most` entries, and nothing if growth is slight or brief. */
void growth_list_print_notable(struct layout *layout, size_t most);

/* For --growth: every entry up to `most`, or why there is none. */
void growth_list_print(struct layout *layout, enum grouping by, size_t most);

#endif

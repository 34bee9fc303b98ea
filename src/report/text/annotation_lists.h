/* The parts of a text report that list a program's pools and marks. Each prints nothing if there
 * are none, and otherwise at most `most` rows. */
#ifndef REPORT_TEXT_ANNOTATION_LISTS_H
#define REPORT_TEXT_ANNOTATION_LISTS_H

#include "report/text/layout.h"

void pool_list_print(struct layout *layout, size_t most);
void mark_list_print(struct layout *layout, size_t most);

#endif

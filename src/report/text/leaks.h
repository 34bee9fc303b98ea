/* The list of leaks in a text report. */
#ifndef REPORT_TEXT_LEAKS_H
#define REPORT_TEXT_LEAKS_H

#include "report/text/layout.h"

/* The `most` largest direct leaks, with what leaked through each. */
void leak_text_print_leaks(struct layout *layout, size_t fewest, size_t most);

#endif

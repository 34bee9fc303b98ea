/* What the text reports say of leak scans. Without one, these print nothing. */
#ifndef REPORT_TEXT_LEAKS_H
#define REPORT_TEXT_LEAKS_H

#include "report/text/layout.h"

/* A line of the headline, and why the figure is partial if it is. */
void leak_text_print_totals(struct layout *layout);

/* What no scan has seen because exec replaced it, if anything. This one needs no scan. */
void leak_text_print_replaced(struct layout *layout);

/* The `most` largest direct leaks, with what leaked through each. */
void leak_text_print_leaks(struct layout *layout, size_t fewest, size_t most);

#endif

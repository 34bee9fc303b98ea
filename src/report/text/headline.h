/* The top of a text report: how the program ended, the totals, and what the reader must know. */
#ifndef REPORT_TEXT_HEADLINE_H
#define REPORT_TEXT_HEADLINE_H

#include "report/text/layout.h"

/* `prefix` starts the first line. */
void headline_print(struct layout *layout, const char *prefix);

/* The words between an ending and the duration, which is too low if nobody saw the end. */
const char *headline_after(const struct profile *profile);

#endif

/* Says which of the modules that a text report showed lack symbols, and how to get them. */
#ifndef REPORT_TEXT_HINTS_H
#define REPORT_TEXT_HINTS_H

#include "report/text/layout.h"

/* Prints an empty line, then one hint for each kind of lack. Returns whether it printed. */
bool hints_print(struct layout *layout);

#endif

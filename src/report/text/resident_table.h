/* Where resident memory went, as a table of text. */
#ifndef REPORT_TEXT_RESIDENT_TABLE_H
#define REPORT_TEXT_RESIDENT_TABLE_H

#include "report/text/layout.h"

void resident_table_print(struct layout *layout);

#endif

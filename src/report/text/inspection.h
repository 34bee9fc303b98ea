/* What fills a heap that was inspected, as text. */
#ifndef REPORT_TEXT_INSPECTION_H
#define REPORT_TEXT_INSPECTION_H

#include "report/text/layout.h"

/* A row for each of the largest types or sizes, with who holds it or that it leaked. */
void inspection_text_print(struct layout *layout, size_t most);

#endif

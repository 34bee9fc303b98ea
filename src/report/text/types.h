/* Blocks by type, and the loops of lost cycles, as text. */
#ifndef REPORT_TEXT_TYPES_H
#define REPORT_TEXT_TYPES_H

#include "profile/types.h"
#include "report/text/layout.h"

/* A list of that part's types. Unless it is `needed`, an empty one is left out. */
void type_text_print(struct layout *layout, enum scanned_part part, bool needed);

/* Under an entry of direct leaks: the loop of its largest site that lies on one. */
void type_text_print_loop(struct layout *layout, const struct ranking *ranking, size_t index);

#endif

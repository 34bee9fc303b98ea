/* The callers under an entry of a text report, as chains or as a tree. */
#ifndef REPORT_TEXT_CHAINS_H
#define REPORT_TEXT_CHAINS_H

#include "analysis/stacks/callers.h"
#include "report/text/layout.h"

/* Prints the `most` heaviest chains among an entry's strands, a line each, and sums up the rest. */
void chains_print(struct layout *layout, enum metric metric, GArray *strands, size_t most);

/* Prints every caller that holds at least 1% of `total`. */
void chains_print_tree(struct layout *layout, enum metric metric, GArray *strands, uint64_t total);

#endif

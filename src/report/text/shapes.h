/* Puts into words how large an entry's blocks are, how long they live and how they are resized. */
#ifndef REPORT_TEXT_SHAPES_H
#define REPORT_TEXT_SHAPES_H

#include "analysis/stacks/ranking.h"
#include "profile/histogram.h"
#include "report/text/layout.h"

/* For the first `count` entries and for g_free(), or NULL if their list has no use for them. */
struct histograms *shapes_of_entries(const struct layout *layout, const struct ranking *ranking,
                                     size_t count);

/* "100,000 blocks of 16 B to 78.1 KiB, half gone in 2 µs", for g_free(). Without `counted` it lacks
 * the number. NULL if the sample has none of the blocks. */
char *shapes_describe(const struct histograms *shapes, const struct account *account, bool counted);

/* Prints the lines under an entry: the same, unless the metric has it in the row, and "resized
 * 5,000 times each, to 78.1 KiB" with any advice. */
void shapes_print(struct layout *layout, enum metric metric, const struct histograms *shapes,
                  const struct account *account);

/* Says under a list that those came from a sample, if there were any. */
void shapes_print_caveat(struct layout *layout, const struct histograms *shapes, size_t count);

#endif

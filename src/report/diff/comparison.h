/* The outputs that compare two profiles. Like the reports, they do not fail. */
#ifndef REPORT_DIFF_COMPARISON_H
#define REPORT_DIFF_COMPARISON_H

#include "analysis/compare/difference.h"
#include "report/text/layout.h"

struct comparison {
    struct report_options options; /* With the new side's selection. */
    struct selection old;
    const char *names[SIDE_COUNT]; /* Of the files. */
};

void comparison_text(const struct comparison *comparison, FILE *out);
void comparison_json(const struct comparison *comparison, FILE *out);

/* Has every metric that both profiles have, and opens on the chosen one. */
void comparison_html(const struct comparison *comparison, FILE *out);

/* "root;…;leaf OLD NEW", from which flamegraph.pl draws a differential flame graph. */
void comparison_folded(const struct comparison *comparison, FILE *out);

static inline bool comparison_has_metric(const struct comparison *comparison, enum metric metric)
{
    return selection_has_metric(&comparison->old, metric) &&
           selection_has_metric(&comparison->options.selection, metric);
}

struct difference_query comparison_query(const struct comparison *comparison, enum metric metric,
                                         enum grouping by);

/* "212 MiB → 261 MiB (+23%", for g_free(). The caller closes the bracket. Growth gets the digits
 * that keep it on its side of `limit_percent`, which may be INFINITY. */
char *comparison_phrase(enum metric metric, uint64_t before, uint64_t after, double limit_percent);

/* Prints up to `most` changes, each with its callers, and sums up the rest. */
void comparison_print_changes(struct layout *page, const struct difference *difference, size_t most,
                              bool only_rises);

#endif

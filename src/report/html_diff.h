/* The HTML report on what changed between two recordings. */
#ifndef REPORT_HTML_DIFF_H
#define REPORT_HTML_DIFF_H

#include "analysis/difference.h"

#include <stdio.h>

/* The page has every metric that both recordings have, and opens on the query's. `names` are the
 * recordings' paths. */
void report_diff_html(const struct difference_query *query, const char *const names[SIDE_COUNT],
                      FILE *out);

#endif

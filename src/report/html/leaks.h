/* What the page shows of the leak scans: the leaks by site, and the tree of holders. */
#ifndef REPORT_HTML_LEAKS_H
#define REPORT_HTML_LEAKS_H

#include "profile/selection.h"
#include "report/html/stacks.h"

/* Returns the page's `Scan` for a selection of the heap. */
json_t *html_leaks(struct html_stacks *finished, const struct selection *selection,
                   const uint32_t *rows);

#endif

/* The histograms that the page draws in an opened site. */
#ifndef REPORT_HTML_HISTOGRAMS_H
#define REPORT_HTML_HISTOGRAMS_H

#include "profile/selection.h"
#include "report/html/stacks.h"

/* Those of up to `most` of the finished stacks' sites, heaviest first, by their places' ids; or
 * null if blocks were not sampled. `rows` has each selected site's row plus one, by its id. */
json_t *html_histograms(struct html_stacks *stacks, const struct selection *selection,
                        const uint32_t *rows, size_t most);

#endif

/* The lines of source around the page's sites, read from this machine.
 *
 * A recording may come from anyone and a page may go to anyone, so only regular files that are
 * named like source code are read, and only so much of them.
 */
#ifndef REPORT_HTML_SOURCES_H
#define REPORT_HTML_SOURCES_H

#include "report/html/stacks.h"

/* Returns the page's `Source` for each site that has one, by the id of its place. */
json_t *html_sources(struct html_stacks *finished);

#endif

/* The types of scanned blocks, as the page's data. */
#ifndef REPORT_HTML_TYPES_H
#define REPORT_HTML_TYPES_H

#include "profile/selection.h"
#include "report/html/stacks.h"

/* A shortened name, or null. */
json_t *html_type(const char *type);

/* The page's list of `TypeTotal`, or null without a scan. Without `finished` they have no sites. */
json_t *html_types(const struct selection *selection, struct html_stacks *finished);

/* By place: the type of a site's live blocks. `rows` has each selected site's, plus one. */
json_t *html_site_types(const struct selection *selection, struct html_stacks *finished,
                        const uint32_t *rows);

#endif

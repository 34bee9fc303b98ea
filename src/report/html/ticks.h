/* What the ticks know of single sites, in terms of the page's rows.
 *
 * `rows` holds, by site id, the site's row plus one, or zero if it is not selected.
 */
#ifndef REPORT_HTML_TICKS_H
#define REPORT_HTML_TICKS_H

#include "profile/selection.h"

#include <jansson.h>

/* For each tick, its samples as pairs of a row and its live bytes. */
json_t *html_samples(const struct selection *selection, const uint32_t *rows);

/* The page's `Progress` for each site that was ever among a tick's busiest, and for all sites. */
json_t *html_progress(const struct profile *profile, const uint32_t *rows);

#endif

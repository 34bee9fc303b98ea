/* What the ticks know of single sites, in terms of the page's rows.
 *
 * `rows` holds, by site id, the site's row plus one, or zero if it is not selected.
 */
#ifndef REPORT_HTML_TICKS_H
#define REPORT_HTML_TICKS_H

#include "profile/selection.h"

#include <jansson.h>

/* For each tick, the page's `Sample`s. */
json_t *html_samples(const struct selection *selection, const uint32_t *rows);

/* For each tick, the most that a site can have had without being sampled. */
json_t *html_sample_ceilings(const struct selection *selection);

/* By tick: the bytes that its samples leave out, and the process that has them, or zero. */
json_t *html_unsampled(const struct selection *selection);

/* The page's `Progress` for each site that was ever among a tick's busiest, and for all sites. */
json_t *html_progress(const struct profile *profile, const uint32_t *rows);

#endif

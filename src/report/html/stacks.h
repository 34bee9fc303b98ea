/* The stacks that the page shows, kept within what a browser opens at once.
 *
 * A row is a path, continued through its wrappers down to the allocating call, with its figures.
 * For the search it has a second path, of all the functions in its stacks, shown or not.
 * When there are too many, those with the smallest share of every figure lose their callers, and
 * failing that their site as well. No figure is dropped, so the sums stay exact.
 */
#ifndef REPORT_HTML_STACKS_H
#define REPORT_HTML_STACKS_H

#include "analysis/stacks/paths.h"
#include "profile/metric.h"

#include <jansson.h>

enum { HTML_MOST_FIGURES = MAX(ACCOUNT_FIELDS, 2 * METRIC_COUNT) };

struct html_stacks {
    struct paths *paths;
    const char *const *figure_names; /* One that is NULL is unknown, and left out. */
    size_t figure_count;
    GArray *rows;
    GHashTable *row_by_paths;         /* A row's index plus one. */
    GArray *frames_by_stack;          /* See frames_of(). */
    GArray *pending;                  /* Its scratch. */
    GArray *place_ids;                /* By a place's index: its id in the page, or zero. */
    json_t *places;                   /* By their id in the page. */
    GPtrArray *sites;                 /* The places that head a row, heaviest first. */
    GArray *row_sites;                /* By the page's row: its index among those. */
    uint64_t sums[HTML_MOST_FIGURES]; /* Of the sites so far. */
    struct path_id latest_path;
    uint32_t merged_at_once;
};

void html_stacks_init(struct html_stacks *stacks, struct paths *paths,
                      const char *const *figure_names, size_t figure_count);
void html_stacks_deinit(struct html_stacks *stacks);

/* Adds figures to the row of a path. Returns a handle. */
uint32_t html_stacks_add(struct html_stacks *stacks, struct path_id path, const uint64_t *figures);

/* The same, for a site of the paths' profile. */
uint32_t html_stacks_add_site(struct html_stacks *stacks, const struct site *site,
                              const uint64_t *figures);

/* Merges what must be merged, and returns the page's `Stacks`. Nothing can be added afterwards. */
json_t *html_stacks_finish(struct html_stacks *stacks);

/* The page's row for a handle, once finished. */
uint32_t html_stacks_row(const struct html_stacks *stacks, uint32_t handle);

/* The page's id for a place, which joins the page's `Stacks` even if they are finished. */
uint32_t html_stacks_place(struct html_stacks *stacks, const struct place *place);

/* The same for the place that heads a site, or zero for none. */
uint32_t html_stacks_site(struct html_stacks *stacks, struct site_id id);

#endif

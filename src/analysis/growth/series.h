/* Reads a profile's history as a series of live bytes for each site. */
#ifndef ANALYSIS_GROWTH_SERIES_H
#define ANALYSIS_GROWTH_SERIES_H

#include "analysis/growth/trend.h"
#include "profile/selection.h"

struct series_table {
    GArray *rows;
    GArray **times; /* By process id: its ticks' times (uint64_t) within the window, or NULL. */
    uint32_t process_count;
    /* By site id: its last row. One more site stands for all that a file without a history did not
     * sample, and belongs to the process of `rest_site`. */
    uint32_t *last_rows;
    struct site_id rest_site;
    struct series_link *links; /* By row. */
};

/* A profile that has no history gets one from its ticks' samples. */
void series_table_init(struct series_table *table, const struct selection *selection);
void series_table_deinit(struct series_table *table);

struct moves {
    uint32_t rises, falls;
};

struct moves series_moves(const struct series_table *table, uint32_t site);

/* Gives the live bytes of some sites of one process together, at each of its ticks. */
void series_sum(const struct series_table *table, const uint32_t *sites, size_t count,
                uint64_t live[TREND_MOST_POINTS]);

/* How far one of the sites that a trend is about rose in its time, if at all. */
uint64_t series_rise(const struct series_table *table, uint32_t site, const struct trend *trend);

#endif

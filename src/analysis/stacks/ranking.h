/* Groups a selection's sites and ranks the groups by a figure: the rows of every report. */
#ifndef ANALYSIS_STACKS_RANKING_H
#define ANALYSIS_STACKS_RANKING_H

#include "analysis/stacks/paths.h"
#include "profile/selection.h"

enum grouping {
    BY_STACK,
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD,
    BY_PROCESS,
    BY_TYPE, /* It splits sites, so it is no ranking's: see profile/types.h. */
};

/* As on the command line and in JSON. NULL-terminated. */
extern const char *const grouping_names[];

struct ranking_query {
    struct selection selection;
    enum metric metric;
    const uint64_t *values; /* For the profile's sites. If given, ranked in place of the metric. */
    enum grouping by;
    /* Peaks of processes do not add, so only this one's counts, unless grouping by process. */
    struct process_id peak_process;
    size_t top;
    /* Also add up the sites where the metric is zero, for the sake of their other figures. */
    bool whole_accounts;
};

struct entry {
    uint64_t value;
    struct account account;
    const struct place *place; /* As much of the heading as the grouping tells apart. */
    struct site_id heaviest;
    struct heading heading; /* The heaviest site's. */
    bool other_vias;        /* Some sites have another `via` than the heading's. */
};

struct ranking {
    enum metric metric;
    struct entry *entries; /* Largest first, ties in order of appearance, and none of zero. */
    size_t count;
    size_t group_count;   /* With the groups beyond `top`, */
    uint64_t total;       /* and their values. */
    uint32_t *site_ranks; /* By site id: its entry's index plus one, or zero. */
};

/* Sites of one group have one key, which is small and never zero. */
uint32_t ranking_key(struct paths *paths, enum grouping by, const struct site *site);

/* What a site adds to its group, if it is selected. */
uint64_t ranking_value(const struct ranking_query *query, struct site_id id);

/* Returns `values` for a query, for g_free(), from amounts by site id. Accepts NULL. */
uint64_t *ranking_bytes_of(const struct profile *profile, const struct amount *amounts);

/* Puts the largest first, of structs that start with their value. */
int ranking_compare_values(const void *left, const void *right);

void ranking_init(struct ranking *ranking, struct paths *paths, const struct ranking_query *query);
void ranking_deinit(struct ranking *ranking);

#endif

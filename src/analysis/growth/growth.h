/* Lists the places where the heap keeps growing, and how fast, as analysis/growth/verdicts.h
 * judges. */
#ifndef ANALYSIS_GROWTH_GROWTH_H
#define ANALYSIS_GROWTH_GROWTH_H

#include "analysis/growth/trend.h"
#include "analysis/stacks/ranking.h"

struct grower {
    struct trend trend;
    /* Its value is the gain, its heaviest site the one that gained most, and its account empty. */
    struct entry entry;
    uint32_t processes; /* In which it grew. The trend and the entry are about */
    bool summed;        /* all of them together, or only the heaviest site's. */
    bool is_rest;       /* It stands for small stacks that cannot be told apart. */
    GArray *strands;    /* For analysis/stacks/callers.h, by gain. NULL unless grouped by code. */
};

struct growth {
    GArray *growers;      /* Largest gain first, but those that were freed at the end come last. */
    uint64_t *site_gains; /* Each site's part of its group's gain, by id. */
    uint32_t brief_processes; /* Cut short, with too few ticks to be judged. */
    bool in_growing_crowd;    /* Some selected stacks are followed only in a sum, which grew. */
};

/* The growers' places and strands belong to `paths`. */
void growth_init(struct growth *growth, struct paths *paths, const struct selection *selection,
                 enum grouping by);
void growth_deinit(struct growth *growth);

/* Returns each entry's trend, for g_free(). */
struct trend *growth_trends(const struct profile *profile, const struct ranking *ranking);

/* Whether it grows by more than a sliver of its size, and was not freed at the end. */
bool growth_goes_on(const struct entry *entry, const struct trend *trend);

/* Returns that for each entry, for g_free(). */
bool *growth_of_entries(const struct profile *profile, const struct ranking *ranking);

#endif

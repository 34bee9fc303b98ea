/* Lists the places where memory grew, and how fast, as analysis/growth/trend.h judges.
 *
 * Each process is judged over its own life. A place grows if its sites do together, or else if some
 * of them do, so that neither many callers nor a busy neighbour hides a slow cache.
 */
#ifndef ANALYSIS_GROWTH_GROWTH_H
#define ANALYSIS_GROWTH_GROWTH_H

#include "analysis/growth/trend.h"
#include "analysis/stacks/ranking.h"

struct grower {
    struct trend trend;
    /* Its value is the gain, its heaviest site the one that gained most, and its account empty. */
    struct entry entry;
    enum space space;
    uint32_t processes; /* In which it grew. The trend and the entry are about */
    bool summed;        /* all of them together, or only the heaviest site's. */
    bool is_rest;       /* It stands for many stacks that grew only together. */
    GArray *strands;    /* For analysis/stacks/callers.h, by gain. NULL unless grouped by code. */
};

struct growth {
    GArray *growers;      /* Largest gain first, but those that stopped or were freed come last. */
    GArray *levelled;     /* Likewise, those that look like warm-up. */
    uint64_t *site_gains; /* Each site's part of its grower's gain, by id. */
    /* Selected processes: judged, cut short with too few ticks, and left out as passing jobs. */
    uint32_t judged_processes, brief_processes, jobs;
};

/* With the heap come the mappings and the pools. Places and strands belong to `paths`. */
void growth_init(struct growth *growth, struct paths *paths, const struct selection *selection,
                 enum grouping by);
void growth_deinit(struct growth *growth);

/* Whether a process was killed, or is a forked worker that failed. Its growth may be why. */
bool growth_was_cut_short(const struct process *process);

/* Returns each entry's trend, for g_free(). */
struct trend *growth_trends(const struct selection *selection, const struct ranking *ranking);

/* Whether it still grows, by more than a sliver of its size, and was not freed at the end. */
bool growth_goes_on(const struct entry *entry, const struct trend *trend);

/* Returns that for each entry, for g_free(). */
bool *growth_of_entries(const struct selection *selection, const struct ranking *ranking);

/* Whether it is only an import or an interpreter's start-up, which came to an end. */
bool growth_was_loading(const struct selection *selection, const struct entry *entry,
                        const struct trend *trend);

#endif

/* What is worth saying about a view, decided once: every output only lays these out. Sentences
 * hold the user's bytes, which an output makes safe. */
#ifndef ANALYSIS_FINDINGS_FINDINGS_H
#define ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/growth/growth.h"
#include "profile/leaks.h"
#include "profile/totals.h"

/* In the order of a report. docs/reports.md says when each is found. */
enum finding_kind {
    FINDING_BAD_FREE,
    FINDING_CHOICE,
    FINDING_SCOPE,
    FINDING_EMPTY,
    FINDING_PEAK,
    FINDING_LIVE,
    FINDING_ALLOCATIONS,
    FINDING_PROCESSES,
    FINDING_ALLOCATORS,
    FINDING_MARGIN,
    FINDING_REMAINS,
    FINDING_MAPPINGS,
    FINDING_ADDRESS_SPACE,
    FINDING_LEAKS,
    FINDING_PARTIAL_SCAN,
    FINDING_NOTE,
    FINDING_REPLACED,
    FINDING_ALLOCATOR,
    FINDING_WASTE,
    FINDING_RESIDENT,
    FINDING_SYMBOLS,
    FINDING_GROWTH,
    FINDING_GROWTH_NOTE,
    FINDING_KINDS
};

/* As in JSON. */
extern const char *const finding_kind_names[FINDING_KINDS];

struct finding {
    enum finding_kind kind;
    bool warning;
    uint64_t value;              /* Its main figure, if it has one. */
    const struct place *place;   /* The line that has most of that, or NULL, */
    uint64_t place_value;        /* and how much. */
    char *phrases[4];            /* The sentence, in parts that stay whole. NULL-terminated. */
    const char *remedy;          /* Or NULL. */
    const struct grower *grower; /* Of FINDING_GROWTH. */
};

struct findings {
    /* The caller sets these. */
    const struct selection *selection;
    struct paths *paths;
    char **filters;     /* The patterns that picked the stacks, or NULL. */
    enum metric metric; /* The one that the reader asked for. */

    struct totals totals[SPACE_COUNT];
    struct leak_totals leaks;
    struct growth growth;
    GPtrArray *list; /* In the order of their kinds. */
};

void findings_init(struct findings *findings);
void findings_deinit(struct findings *findings);

/* Adds the last two kinds, which take time, for an output that shows them. Call it once. */
void findings_add_growth(struct findings *findings, enum grouping by);

/* Does that by line, and gives the totals their places, which ranked lists make needless. */
void findings_complete(struct findings *findings);

/* The first of a kind, or NULL. */
const struct finding *findings_get(const struct findings *findings, enum finding_kind kind);

/* What became of growth that does not go on, such as "stopped", or NULL. */
const char *growth_outcome(const struct trend *trend);

/* "grew in 58 of 60 ticks, 6.60 MiB/s for 1 min, to 398 MiB", for g_free(). */
char *growth_pace(const struct profile *profile, const struct trend *trend);

/* "in worker (pid 7), which was killed by SIGKILL", for g_free(). NULL if there is one process. */
char *growth_whose(const struct findings *findings, const struct grower *grower);

/* The parts of findings_init(). Each adds its findings, in any order. */
void find_bad_frees(struct findings *findings);
void find_totals(struct findings *findings);
void find_allocators(struct findings *findings);
void find_leaks(struct findings *findings);
void find_resident(struct findings *findings);
void find_waste(struct findings *findings);
void find_missing_symbols(struct findings *findings);

/* Adds a copy of `finding`, with its first phrase. */
__attribute__((format(printf, 3, 4))) struct finding *
findings_add(struct findings *findings, struct finding finding, const char *format, ...);

#endif

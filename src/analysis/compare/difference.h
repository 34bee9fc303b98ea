/* What changed between two profiles.
 *
 * Stacks are matched by their functions' names, so lines, files and load addresses may differ.
 * Files only tell functions of one name apart. A nameless frame is matched by its offset if both
 * have the same build of its module, and otherwise by the module's name.
 */
#ifndef ANALYSIS_COMPARE_DIFFERENCE_H
#define ANALYSIS_COMPARE_DIFFERENCE_H

#include "analysis/compare/namesakes.h"
#include "analysis/stacks/ranking.h"
#include "profile/totals.h"

struct difference_query {
    struct selection selections[SIDE_COUNT]; /* Of one space. */
    enum metric metric;
    enum grouping by;   /* BY_STACK, BY_FUNCTION, BY_FILE, BY_MODULE or BY_TYPE. */
    enum detail detail; /* Not DETAIL_NAMES. */
    char *const *wrappers;
    bool every_peak;     /* Add the peaks of all processes, rather than take the largest one's. */
    bool with_unchanged; /* List those too. */
};

struct change {
    uint64_t values[SIDE_COUNT];
    const char *name; /* The function's, the file's, the module's or the type's, if it has one. */
    /* The stack that changed most the same way, in each side's paths; none where it is absent. */
    struct path_id paths[SIDE_COUNT];
    struct path_id node; /* The same, in `named`. */
};

struct difference {
    struct difference_query query;
    struct totals totals[SIDE_COUNT][SPACE_COUNT];
    uint64_t values[SIDE_COUNT]; /* The metric's sum. */
    struct paths paths[SIDE_COUNT];
    GArray *changes;    /* Largest first, up or down. */
    struct paths named; /* The stacks of both sides, by the names that match. */
    GStringChunk *names;
    struct namesakes namesakes;
};

void difference_init(struct difference *difference, const struct difference_query *query);
void difference_deinit(struct difference *difference);

/* Sets `names` to those by which a change's stack was matched, innermost first. */
void difference_names(const struct difference *difference, const struct change *change,
                      GPtrArray *names);

static inline const struct change *difference_change(const struct difference *difference,
                                                     size_t index)
{
    return &g_array_index(difference->changes, struct change, index);
}

static inline bool values_rose(const uint64_t values[SIDE_COUNT])
{
    return values[SIDE_NEW] > values[SIDE_OLD];
}

static inline uint64_t values_distance(const uint64_t values[SIDE_COUNT])
{
    return MAX(values[SIDE_OLD], values[SIDE_NEW]) - MIN(values[SIDE_OLD], values[SIDE_NEW]);
}

#endif

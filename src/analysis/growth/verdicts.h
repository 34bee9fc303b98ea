/* Judges which groups of sites keep growing.
 *
 * A group grows if its sites do together, or else if some of them do alone, so that neither many
 * callers nor a busy neighbour on the same line hides a slow cache. It also grows through its stake
 * in the crowd.
 * Where it grew both in the processes together and in lives of their own, its trend is the one that
 * gained most.
 */
#ifndef ANALYSIS_GROWTH_VERDICTS_H
#define ANALYSIS_GROWTH_VERDICTS_H

#include "analysis/growth/crowd.h"

/* The suspects are the history's rows, and then the crowd's members. A site may be both. */
struct evidence {
    const struct profile *profile;
    struct history history;
    struct crowd crowd;
};

struct verdict {
    struct trend trend;
    uint32_t processes; /* In which it grew. The trend is about */
    bool summed;        /* all of them together, or only the one that gained most. */
};

struct verdicts {
    struct verdict *of_groups;
    uint64_t *gains; /* By suspect: its part of its group's gain. */
    /* What the crowd gained in these groups, but in none for sure, and its largest site there. */
    struct verdict rest;
    struct site_id largest_of_rest;
};

/* `wanted` and `chosen` are as for history_init(). */
void evidence_init(struct evidence *evidence, const struct profile *profile, const uint32_t *wanted,
                   bool chosen);
void evidence_deinit(struct evidence *evidence);

static inline size_t evidence_count(const struct evidence *evidence)
{
    return (size_t)evidence->history.rows->len + evidence->crowd.members->len;
}

struct site_id evidence_site(const struct evidence *evidence, size_t suspect);

/* `ranks` holds each suspect's group from one, or zero. */
void verdicts_init(struct verdicts *verdicts, const struct evidence *evidence,
                   const uint32_t *ranks, size_t group_count);
void verdicts_deinit(struct verdicts *verdicts);

#endif

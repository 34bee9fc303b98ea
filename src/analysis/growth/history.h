/* The live bytes of each sampled site over time, as rows of one table. Each row follows one of
 * the table's clocks, as analysis/growth/process_lifetimes.h decides.
 *
 * A tick holds only some sites. Where it lacks one that may have been live, the row repeats its
 * nearest earlier sample, or else its first, so a gap never looks like a change. A row
 * with many late gaps is flat.
 */
#ifndef ANALYSIS_GROWTH_HISTORY_H
#define ANALYSIS_GROWTH_HISTORY_H

#include "analysis/growth/process_lifetimes.h"
#include "analysis/growth/trend.h"

#define HISTORY_UNKNOWN UINT64_MAX

enum { HISTORY_MOST_MOMENTS = 128 };

struct history_clock {
    struct process_id process; /* None for the first, which processes share. */
    size_t count;              /* Of moments. */
    uint64_t times_ns[HISTORY_MOST_MOMENTS];
    const struct tick *ticks[HISTORY_MOST_MOMENTS];
    uint64_t unsampled[HISTORY_MOST_MOMENTS]; /* Bytes of the sites that a tick lacks, if known. */
};

struct history_row {
    struct site_id site;
    uint32_t clock;
    uint64_t kept; /* When its process ended, after which `live` is zero. */
    uint64_t live[HISTORY_MOST_MOMENTS];
};

struct history {
    GArray *clocks;
    GArray *rows;             /* In order of clock. */
    enum life_kind *kinds;    /* By process id. */
    uint32_t brief_processes; /* Cut short, with too few ticks to be judged. */
};

/* Takes the sites whose entry in `wanted` is not zero, over the time when their processes ran.
 * `chosen` says that the user picked those processes. */
void history_init(struct history *history, const struct profile *profile, const uint32_t *wanted,
                  bool chosen);
void history_deinit(struct history *history);

bool history_clock_follows(const struct history *history, const struct history_clock *clock,
                           struct process_id process);

/* The last moment that is no later, or else the first. */
size_t history_moment_at(const struct history_clock *clock, uint64_t time_ns);

/* How far a row rose in the trend's stretch, if at all. */
double history_rise(const struct history *history, uint32_t row, const struct trend *trend);

static inline const struct history_row *history_row(const struct history *history, size_t index)
{
    return &g_array_index(history->rows, struct history_row, index);
}

static inline const struct history_clock *history_clock_of(const struct history *history,
                                                           size_t row)
{
    return &g_array_index(history->clocks, struct history_clock, history_row(history, row)->clock);
}

#endif

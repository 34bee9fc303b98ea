/* The live bytes of each sampled site over time, as rows of one table.
 *
 * A tick holds only some sites. Where it lacks one that may have been live, the row repeats its
 * nearest earlier sample, or else its first, so a gap never looks like a change. A row
 * with many late gaps is flat.
 */
#ifndef ANALYSIS_HISTORY_H
#define ANALYSIS_HISTORY_H

#include "profile/profile.h"

enum { HISTORY_MOST_MOMENTS = 128 };

struct history_row {
    struct site_id site;
    uint64_t kept; /* When its process ended, after which `live` is zero. */
    uint64_t live[HISTORY_MOST_MOMENTS];
};

struct history {
    size_t count; /* Of moments. */
    uint64_t times_ns[HISTORY_MOST_MOMENTS];
    GArray *rows;
};

/* Takes the sites whose entry in `wanted` is not zero, over the time when their processes ran. */
void history_init(struct history *history, const struct profile *profile, const uint32_t *wanted);
void history_deinit(struct history *history);

static inline const struct history_row *history_row(const struct history *history, size_t index)
{
    return &g_array_index(history->rows, struct history_row, index);
}

#endif

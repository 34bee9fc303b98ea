/* Keeps one process's history: the live bytes of all its sites, at a bounded number of ticks.
 *
 * Only changes are stored, so a site that stays as it is costs nothing.
 */
#ifndef PROFILE_HISTORY_H
#define PROFILE_HISTORY_H

#include "profile/profile.h"

enum {
    HISTORY_FEWEST_TICKS = 14, /* A shorter history tells nothing. */
    HISTORY_KEPT_TICKS = 64,   /* What thinning leaves, spread evenly over the process's life. */
    HISTORY_MOST_TICKS = 96,
};

/* The rows have whatever ids the caller gives. */
struct history {
    struct process_id process;
    GArray *rows; /* struct history_row */
    GArray *live; /* uint64_t, by site id: the sum of its changes. */
    uint32_t ticks;
    bool is_shared; /* For the caller: another holds a reference to the rows. */
    uint64_t first_ns, latest_ns;
};

void history_init(struct history *history, struct process_id process);
void history_deinit(struct history *history);

/* The earliest time at which another tick is of use. */
uint64_t history_due_ns(const struct history *history);

void history_add_row(struct history *history, struct history_row row);

static inline uint64_t history_live(const struct history *history, uint32_t site)
{
    return site < history->live->len ? g_array_index(history->live, uint64_t, site) : 0;
}

static inline uint64_t history_distance(const struct history *history, uint32_t site, uint64_t live)
{
    return MAX(live, history_live(history, site)) - MIN(live, history_live(history, site));
}

/* A tick is this for each site, and then history_end_tick(). */
static inline void history_set(struct history *history, uint32_t site, uint64_t live)
{
    uint64_t before = history_live(history, site);
    if (G_UNLIKELY(live != before))
        history_add_row(history, (struct history_row){history->process, {site}, {live - before}});
}

static inline void history_end_tick(struct history *history, uint64_t elapsed_ns)
{
    history_add_row(history, (struct history_row){history->process, .elapsed_ns = elapsed_ns});
}

/* If there are more than `most` ticks, leaves HISTORY_KEPT_TICKS at most. */
void history_thin(struct history *history, uint32_t most);

#endif

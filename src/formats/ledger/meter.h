/* Follows a running image's accounts from tick to tick.
 *
 * Few accounts change between two ticks, so beyond reading them all it does work only for those.
 * It knows nothing of peaks and reports no damage: that is left to a tally, at the end.
 */
#ifndef FORMATS_LEDGER_METER_H
#define FORMATS_LEDGER_METER_H

#include "formats/folder/timeline.h"

/* A site's index is the ledger's id minus one. */
struct meter {
    GArray *sites;         /* struct ledger_site */
    GArray *live;          /* int64_t, by site; a free may be read before its allocation. */
    GArray *counts;        /* struct timeline_counts, by site */
    GArray *account_sites; /* uint32_t */
    GArray *seen;          /* What each account held at the last update. */
    GArray *flagged;       /* Indexes (uint32_t) of heap sites, each at most once. */
    GArray *is_flagged;    /* bool, by site */
    struct timeline_counts heap_counts;
    uint64_t total_live[LEDGER_SPACES];
    bool sampled;
};

void meter_init(struct meter *meter);
void meter_deinit(struct meter *meter);

/* Flags the heap sites that have changed. */
void meter_update(struct meter *meter, struct ledger_file *file, const struct image *image);

void meter_flag(struct meter *meter, uint32_t site);

/* Hands over the flagged sites, and leaves none flagged. */
GArray *meter_take_flagged(struct meter *meter);

/* Both count whole blocks, under sampling too. */
struct timeline_counts meter_heap_counts(const struct meter *meter);
struct timeline_counts meter_site_counts(const struct meter *meter, uint32_t site);

static inline uint64_t meter_live(const struct meter *meter, uint32_t site)
{
    return (uint64_t)MAX(g_array_index(meter->live, int64_t, site), 0);
}

static inline enum ledger_space meter_space(const struct meter *meter, uint32_t site)
{
    return ledger_call_space(g_array_index(meter->sites, struct ledger_site, site).call);
}

#endif

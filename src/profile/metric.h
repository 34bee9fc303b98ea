/* The figures of an account by which a report can rank. */
#ifndef PROFILE_METRIC_H
#define PROFILE_METRIC_H

#include "profile/profile.h"

enum metric {
    METRIC_PEAK,
    METRIC_LIVE,
    METRIC_ALLOCATED,
    METRIC_ALLOCATIONS,
    METRIC_TEMPORARY,
    METRIC_LEAKED
};

/* As on the command line and in JSON. NULL-terminated. */
extern const char *const metric_names[];

static inline uint64_t metric_value(enum metric metric, const struct account *account)
{
    switch (metric) {
    case METRIC_PEAK:
        return account->peak;
    case METRIC_LIVE:
        return account->live;
    case METRIC_ALLOCATED:
        return account->allocated;
    case METRIC_ALLOCATIONS:
        return account->allocations;
    case METRIC_TEMPORARY:
        return account->temporary;
    case METRIC_LEAKED:
        return account->leaked;
    }
    g_assert_not_reached();
}

/* Otherwise it counts blocks. */
bool metric_is_bytes(enum metric metric);

static inline void account_add(struct account *sum, const struct account *account)
{
    sum->allocations += account->allocations;
    sum->allocated += account->allocated;
    sum->temporary += account->temporary;
    sum->live += account->live;
    sum->live_blocks += account->live_blocks;
    sum->peak += account->peak;
    sum->peak_blocks += account->peak_blocks;
    sum->leaked += account->leaked;
    sum->leaked_blocks += account->leaked_blocks;
}

#endif

#include "profile/metric.h"

const char *const metric_names[] = {"peak",      "live",   "allocated", "allocations",
                                    "temporary", "leaked", NULL};

uint64_t metric_value(enum metric metric, const struct account *account)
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

bool metric_is_bytes(enum metric metric)
{
    return metric != METRIC_ALLOCATIONS && metric != METRIC_TEMPORARY;
}

void account_add(struct account *sum, const struct account *account)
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

#include "profile/metric.h"

const char *const metric_names[] = {"peak",      "live",   "allocated", "allocations",
                                    "temporary", "leaked", NULL};

bool metric_is_bytes(enum metric metric)
{
    return metric != METRIC_ALLOCATIONS && metric != METRIC_TEMPORARY;
}

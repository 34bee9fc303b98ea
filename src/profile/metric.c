#include "profile/metric.h"

const char *const metric_names[] = {"peak",      "live",   "allocated", "allocations",
                                    "temporary", "leaked", NULL};

const struct account_field account_fields[] = {
    {"allocations", NEEDS_NOTHING},   {"allocated", NEEDS_NOTHING},
    {"temporary", NEEDS_NOTHING},     {"live", NEEDS_NOTHING},
    {"live_blocks", NEEDS_WHOLE_RUN}, {"peak", NEEDS_NOTHING},
    {"peak_blocks", NEEDS_WHOLE_RUN}, {"leaked", NEEDS_SCAN},
    {"leaked_blocks", NEEDS_SCAN}};

bool metric_is_bytes(enum metric metric)
{
    return metric != METRIC_ALLOCATIONS && metric != METRIC_TEMPORARY;
}

#include "profile/metric.h"

const char *const metric_names[] = {"peak",   "live",   "allocated", "allocations", "temporary",
                                    "leaked", "pinned", "untouched", "short-lived", NULL};

const struct account_field account_fields[] = {
    {"allocations", NEEDS_NOTHING},   {"allocated", NEEDS_NOTHING},
    {"temporary", NEEDS_NOTHING},     {"live", NEEDS_NOTHING},
    {"live_blocks", NEEDS_WHOLE_RUN}, {"peak", NEEDS_NOTHING},
    {"peak_blocks", NEEDS_WHOLE_RUN}, {"short_lived", NEEDS_HISTOGRAMS},
    {"pinned", NEEDS_PAGES},          {"untouched", NEEDS_PAGES},
    {"leaked", NEEDS_SCAN},           {"leaked_blocks", NEEDS_SCAN}};

bool metric_is_bytes(enum metric metric)
{
    return metric != METRIC_ALLOCATIONS && metric != METRIC_TEMPORARY &&
           metric != METRIC_SHORT_LIVED;
}

enum evidence metric_needs(enum metric metric)
{
    static const enum evidence needs[METRIC_COUNT] = {[METRIC_LEAKED] = NEEDS_SCAN,
                                                      [METRIC_PINNED] = NEEDS_PAGES,
                                                      [METRIC_UNTOUCHED] = NEEDS_PAGES,
                                                      [METRIC_SHORT_LIVED] = NEEDS_HISTOGRAMS};
    return needs[metric];
}

#include "profile/metric.h"

const char *const metric_names[] = {"peak",   "live",   "allocated", "allocations", "temporary",
                                    "leaked", "pinned", "untouched", "short-lived", NULL};

const struct account_field account_fields[] = {
    {"allocations", NEEDS_CALLS},     {"allocated", NEEDS_CALLS},
    {"temporary", NEEDS_CALLS},       {"live", NEEDS_NOTHING},
    {"live_blocks", NEEDS_WHOLE_RUN}, {"peak", NEEDS_CALLS},
    {"peak_blocks", NEEDS_ALL_CALLS}, {"short_lived", NEEDS_HISTOGRAMS},
    {"pinned", NEEDS_PINNING},        {"untouched", NEEDS_PAGES},
    {"leaked", NEEDS_SCAN},           {"leaked_blocks", NEEDS_SCAN}};

const char *metric_key(enum metric metric)
{
    return metric == METRIC_SHORT_LIVED ? "short_lived" : metric_names[metric];
}

bool metric_is_bytes(enum metric metric)
{
    return metric != METRIC_ALLOCATIONS && metric != METRIC_TEMPORARY &&
           metric != METRIC_SHORT_LIVED;
}

enum evidence metric_needs(enum metric metric)
{
    static const enum evidence needs[METRIC_COUNT] = {
        [METRIC_PEAK] = NEEDS_CALLS,        [METRIC_ALLOCATED] = NEEDS_CALLS,
        [METRIC_ALLOCATIONS] = NEEDS_CALLS, [METRIC_TEMPORARY] = NEEDS_CALLS,
        [METRIC_LEAKED] = NEEDS_SCAN,       [METRIC_PINNED] = NEEDS_PINNING,
        [METRIC_UNTOUCHED] = NEEDS_PAGES,   [METRIC_SHORT_LIVED] = NEEDS_HISTOGRAMS};
    return needs[metric];
}

const char *evidence_lack(enum evidence needed)
{
    static const char *const lacks[] = {
        [NEEDS_CALLS] = "history, as it is an inspection of one moment; use --metric live, or "
                        "record with heapledger run or attach",
        [NEEDS_HISTOGRAMS] = "sample of blocks' lifetimes; record again with heapledger run, or "
                             "use --metric temporary",
        [NEEDS_PAGES] = "measurement of the pages that its blocks lie on; record again with "
                        "heapledger run, and let the program exit",
        [NEEDS_PINNING] = "measurement of the pages that all its blocks lie on; record again with "
                          "heapledger run, without --sample, under glibc's or musl's allocator, "
                          "jemalloc, tcmalloc or mimalloc",
        [NEEDS_SCAN] = "leak scan, so what leaked is not known; record with --leaks, or --metric "
                       "live shows what was never freed"};
    return lacks[needed];
}

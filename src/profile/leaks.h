/* What a profile's leak scans add up to. */
#ifndef PROFILE_LEAKS_H
#define PROFILE_LEAKS_H

#include "base/units.h"
#include "profile/selection.h"

enum scan_coverage {
    COVERAGE_NONE,    /* Nothing is known of leaks. */
    COVERAGE_PARTIAL, /* A process lacks a scan, ran on after it, or has a scan with gaps. */
    COVERAGE_FULL,
};

struct leak_totals {
    enum scan_coverage coverage;
    /* Processes without a scan. Not those that freed everything, or that exec replaced. */
    uint32_t unscanned;
    uint32_t outdated;         /* Processes that ended some time after their last scan. */
    struct process_id lacking; /* One of either kind. */
    uint64_t live_scan_ns;     /* The oldest scan that was not at exit, or zero. */
    bool stale;                /* The program has run on since then. */
    uint32_t gaps;             /* enum scan_gap, of all the scans. */
    struct amount direct, indirect, suppressed, possibly_held;
    struct amount reachable; /* Of the selected processes, whatever stacks are selected. */
};

/* As in JSON. */
extern const char *const holder_kind_names[];
extern const char *const possible_reason_names[];

struct leak_totals leaks_total(const struct selection *selection);

/* The live blocks of a scanned process's site that are neither leaked nor possibly held. */
struct unleaked {
    struct amount all;
    struct amount newer; /* The part that was surely allocated since the scan. */
};

/* By site id, for g_free(). */
struct unleaked *leaks_find_unleaked(const struct profile *profile);

/* Returns a struct leak for each pattern that hid something, with the sum. Largest first. */
GArray *leaks_by_suppression(const struct selection *selection);

/* Sets each site's `leaked` and `leaked_blocks` from the leaks that are not suppressed. Whoever
 * changes the table of leaks calls it. */
void leaks_book(struct profile *profile);

static inline bool profile_has_scan(const struct profile *profile)
{
    return profile->scans->len > 1;
}

static inline void amount_add(struct amount *sum, struct amount amount)
{
    sum->bytes += amount.bytes;
    sum->blocks += amount.blocks;
}

/* "1.50 KiB in 3 blocks" */
struct figure amount_text(struct amount amount);

/* Stops at zero. */
static inline void amount_take(struct amount *whole, struct amount part)
{
    whole->bytes -= MIN(whole->bytes, part.bytes);
    whole->blocks -= MIN(whole->blocks, part.blocks);
}

/* Such a scan takes all anonymous memory for a root. */
static inline bool scan_lacks_blocks(const struct scan *scan)
{
    return (scan->gaps & ~(SCAN_GAP_THREAD | SCAN_GAP_UNCLEARED)) != 0;
}

#endif

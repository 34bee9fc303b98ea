/* Judges a recording against limits, absolute or relative to a baseline.
 *
 * A gate must not pass what it cannot see, so a recording whose figures may be too low is refused.
 */
#ifndef ANALYSIS_COMPARE_BUDGET_H
#define ANALYSIS_COMPARE_BUDGET_H

#include "base/error.h"
#include "profile/metric.h"
#include "profile/selection.h"

/* The arrays are by metric. */
struct budget {
    bool limited[METRIC_COUNT];
    uint64_t limits[METRIC_COUNT];
    /* Unless it chooses: the peak, the allocations and, if the baseline was scanned, the leaks. */
    bool chooses_compared, compared[METRIC_COUNT];
    double growth_percent;
    bool limits_resident;
    uint64_t resident_limit;
};

/* A selection, and its file's name for messages. */
struct subject {
    struct selection selection;
    const char *name;
};

struct verdict {
    enum metric metric;
    bool resident; /* Then it is of resident memory, and `metric` is the peak. */
    bool relative, over;
    uint64_t value, limit;
    uint64_t baseline; /* If it is relative. */
    double growth_percent;
};

/* Whether any limit needs the heap's figures. */
bool budget_limits_heap(const struct budget *budget);

/* Whether judging takes a leak scan. `baseline` may be NULL. */
bool budget_needs_scan(const struct budget *budget, const struct subject *baseline);

bool budget_check_baseline(const struct budget *budget, const struct subject *baseline,
                           struct error *error);

/* Returns an array of verdicts, or NULL if the recording cannot be judged. `baseline` has passed
 * its check, or is NULL. */
GArray *budget_judge(const struct budget *budget, const struct subject *subject,
                     const struct subject *baseline, struct error *error);

bool verdicts_pass(const GArray *verdicts);

#endif

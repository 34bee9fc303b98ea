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

uint64_t metric_value(enum metric metric, const struct account *account);

/* Otherwise it counts blocks. */
bool metric_is_bytes(enum metric metric);

void account_add(struct account *sum, const struct account *account);

#endif

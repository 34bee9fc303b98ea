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
    METRIC_LEAKED,
    METRIC_PINNED,
    METRIC_UNTOUCHED,
    METRIC_SHORT_LIVED,
};

enum { METRIC_COUNT = METRIC_SHORT_LIVED + 1 };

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
    case METRIC_PINNED:
        return account->pinned;
    case METRIC_UNTOUCHED:
        return account->untouched;
    case METRIC_SHORT_LIVED:
        return account->short_lived;
    }
    g_assert_not_reached();
}

/* The name of its member of an account. */
const char *metric_key(enum metric metric);

/* Otherwise it counts blocks. */
bool metric_is_bytes(enum metric metric);

enum evidence {
    NEEDS_NOTHING,
    NEEDS_CALLS, /* Which only an inspection lacks. */
    NEEDS_WHOLE_RUN,
    NEEDS_ALL_CALLS, /* Both of those. */
    NEEDS_HISTOGRAMS,
    NEEDS_PAGES,
    NEEDS_PINNING,
    NEEDS_SCAN
};

enum evidence metric_needs(enum metric metric);

static inline bool metric_needs_pages(enum metric metric)
{
    return metric == METRIC_PINNED || metric == METRIC_UNTOUCHED;
}

/* Why a whole recording's heap may lack that, and what to do: words to follow "it has no". */
const char *evidence_lack(enum evidence needed);

enum { ACCOUNT_FIELDS = sizeof(struct account) / sizeof(uint64_t) };

/* The members of an account, in their order. JSON and the page have each under its name.
 * Those that need a scan come last, so that leaving them out moves no other. */
extern const struct account_field {
    const char *name;
    enum evidence needs;
} account_fields[ACCOUNT_FIELDS];

static inline const uint64_t *account_values(const struct account *account)
{
    return (const uint64_t *)account;
}

static inline void account_add(struct account *sum, const struct account *account)
{
    for (size_t i = 0; i < ACCOUNT_FIELDS; i++)
        ((uint64_t *)sum)[i] += account_values(account)[i];
}

#endif

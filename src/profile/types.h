/* What the scanned blocks add up to by type. A block counts for a type only if that is certain. */
#ifndef PROFILE_TYPES_H
#define PROFILE_TYPES_H

#include "profile/selection.h"

#define NO_TYPE_LABEL "[no type known]"

/* A part of the blocks that were live when they were scanned. */
enum scanned_part {
    SCANNED_LIVE,
    SCANNED_LEAKED,   /* Directly or not, less what is suppressed. */
    SCANNED_UNLEAKED, /* Reachable, or possibly held. */
    SCANNED_PARTS
};

static inline enum scanned_part scanned_part_of(enum metric metric)
{
    return metric == METRIC_LEAKED ? SCANNED_LEAKED : SCANNED_LIVE;
}

struct type_total {
    const char *type; /* NULL for all the blocks that have none. */
    struct amount parts[SCANNED_PARTS];
    struct site_id heaviest; /* In the part that is ranked. It may be none. */
    uint64_t heaviest_bytes;
};

/* Returns the struct type_total of each type with blocks in that part, largest first. */
GArray *types_total(const struct selection *selection, enum scanned_part ranked);

struct type_share {
    const char *type; /* Of more than half of the bytes, or NULL. */
    bool is_whole;    /* Of 99% or more. */
};

/* The types of groups of sites, by rank less one, for g_free(). `ranks` and `bytes` are by site id,
 * and `bytes` counts some or all of that part's blocks, with any that the scan did not see. */
struct type_share *types_of_groups(const struct profile *profile, enum scanned_part part,
                                   const uint32_t *ranks, const uint64_t *bytes, size_t count);

#endif

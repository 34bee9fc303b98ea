/* Picks from a profile's measurements of resident memory, and names their parts. */
#ifndef PROFILE_RESIDENT_H
#define PROFILE_RESIDENT_H

#include "profile/selection.h"

/* As in JSON, and for a reader. */
extern const char *const resident_part_names[RESIDENT_PARTS];
extern const char *const resident_part_titles[RESIDENT_PARTS];

/* One process's highest measurement and its last, which may be the same one. */
struct resident_pair {
    const struct resident *peak, *end;
};

/* Those of the selected process that had most resident, or NULLs if none was measured. */
struct resident_pair resident_of_largest(const struct selection *selection);

/* Returns a pair for each process id, for g_free(). */
struct resident_pair *resident_by_process(const struct selection *selection);

/* The ceiling is the most that any one process had resident, which the kernel tells whoever waits
 * for them all. It is kept as a measurement without parts, and is zero if unknown. */
void resident_add_ceiling(struct profile *profile, uint64_t bytes);
uint64_t resident_ceiling(const struct profile *profile);

/* The most that any selected process had resident, less the recorder's own, lies between these. */
struct resident_bounds {
    uint64_t least, most; /* `most` is UINT64_MAX if nothing bounds it. */
};

struct resident_bounds resident_bounds_of(const struct selection *selection);

/* The most that the process is known to have had resident, measured in parts or not. */
uint64_t resident_highest(const struct selection *selection, struct resident_pair pair);

/* The kernel's figure. */
uint64_t resident_total(const struct resident *resident);

/* Whether the largest part, the recorder's aside, is known to be what the allocator keeps. */
bool resident_is_mostly_kept(const struct resident *resident);

/* What to try if so, as a sentence or two that fit what a census found there; or NULL. */
const char *resident_remedy(const struct profile *profile, const struct resident *resident);

static inline const char *resident_advice(const struct profile *profile, struct resident_pair pair)
{
    return resident_remedy(profile, resident_remedy(profile, pair.end) ? pair.end : pair.peak);
}

#endif

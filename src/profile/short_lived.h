/* Estimates how many of each site's blocks were short-lived.
 *
 * How many were freed, and how many of those were temporary, is known. A sample gives the share of
 * the others: the site's own, or else that of the sites whose stacks end most like its own.
 */
#ifndef PROFILE_SHORT_LIVED_H
#define PROFILE_SHORT_LIVED_H

#include "profile/profile.h"

/* All zeros is empty. */
struct short_lived_sample {
    GHashTable *shares;
};

void short_lived_sample_deinit(struct short_lived_sample *sample);

/* For blocks that were freed, and not temporary. */
void short_lived_sample_add(struct short_lived_sample *sample, const struct profile *profile,
                            struct site_id site, uint64_t blocks, bool short_lived);

/* Sets `short_lived` in the accounts of the heap's sites. */
void short_lived_book(struct profile *profile, const struct short_lived_sample *sample);

#endif

/* Gives the profile of a log that has times a timeline of bounded length. */
#ifndef FORMATS_LOG_TICKS_H
#define FORMATS_LOG_TICKS_H

#include "profile/profile.h"

/* Adds `tick` with the profile's largest and busiest heap sites. Returns when the next is due.
 */
uint64_t log_ticks_add(struct profile *profile, struct tick tick);

#endif

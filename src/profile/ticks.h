/* Places times and processes on a profile's timeline. */
#ifndef PROFILE_TICKS_H
#define PROFILE_TICKS_H

#include "profile/profile.h"

/* Zero without a timeline. */
static inline uint64_t ticks_end_ns(const struct profile *profile)
{
    return profile_tick(profile, profile->ticks->len - 1)->elapsed_ns;
}

/* Whether the program ran on after the timeline, which then does not show its last state. */
static inline bool ticks_stop_early(const struct profile *profile)
{
    return !profile->log && ticks_end_ns(profile) < profile->duration_ns;
}

/* Whether the histories count calls in place of time. */
static inline bool ticks_are_calls(const struct profile *profile)
{
    return !ticks_end_ns(profile) && profile->history->len > 1;
}

/* The placeholder, tick zero, stands for the very start. */
uint32_t ticks_nearest(const struct profile *profile, uint64_t time_ns);

/* The part of its heap that a tick's samples leave out. */
uint64_t ticks_unsampled(const struct profile *profile, const struct tick *tick);

/* When the process ended, or else the recording. */
uint64_t ticks_end_of(const struct profile *profile, struct process_id id);

/* By tick, for g_free(): the only sizeable process that was running, if just one was. */
struct process_id *ticks_find_owners(const struct profile *profile);

#endif

/* Decides over whose lifetime each process's growth is judged.
 *
 * Processes are judged together, over the time when any of them ran. That would hide a worker which
 * grew until it was killed, and would blame the last of a build's compilers.
 */
#ifndef ANALYSIS_GROWTH_PROCESS_LIFETIMES_H
#define ANALYSIS_GROWTH_PROCESS_LIFETIMES_H

#include "profile/profile.h"

enum life_kind {
    LIFE_UNWANTED,
    LIFE_SHARED,
    LIFE_OWN, /* It ran for a part of the time, and was cut short or ran long. */
    LIFE_JOB, /* One of a series that each ended by itself, and so is not judged. */
};

struct lifetime {
    uint64_t start_ns, end_ns; /* The end is UINT64_MAX if unknown. */
};

struct lifetime lives_of_process(const struct profile *profile, struct process_id id);

bool lives_was_cut_short(const struct process *process);

/* `kinds` is by process id, and comes with each wanted process as LIFE_SHARED. If the user has
 * `chosen` them, any that ran for a part of the time has its own life. Returns when any ran. */
struct lifetime lives_classify(const struct profile *profile, bool chosen, enum life_kind *kinds);

#endif

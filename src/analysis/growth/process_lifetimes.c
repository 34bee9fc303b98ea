#include "analysis/growth/process_lifetimes.h"

#include "profile/ticks.h"

/* Shares of the time when any process ran. */
#define NEARLY_ALL 0.9
#define LONGEST_JOB 0.75
#define SHORTEST_TO_SHOW 0.1

enum { LIKE_LENGTH_RATIO = 8 };

struct lifetime lives_of_process(const struct profile *profile, struct process_id id)
{
    const struct process *process = profile_process(profile, id);
    return (struct lifetime){process->start_ns, process->end_ns ? process->end_ns : UINT64_MAX};
}

bool lives_was_cut_short(const struct process *process)
{
    return ticks_life_was_cut_short(process->ending, process->ending_code,
                                    process->origin == ORIGIN_FORKED);
}

static uint64_t length_ns(struct lifetime life, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t end_ns = MIN(life.end_ns, to_ns);
    return end_ns - MIN(end_ns, MAX(life.start_ns, from_ns));
}

static bool ended_by_itself(const struct process *process)
{
    return process->end_ns && !lives_was_cut_short(process) && process->ending != ENDING_REPLACED;
}

/* Whether the same program had run to its end before this process began, and not much faster. */
static bool follows_its_like(const struct profile *profile, struct process_id id, uint64_t life_ns)
{
    const struct process *process = profile_process(profile, id);
    while (--id.index > 0) {
        const struct process *earlier = profile_process(profile, id);
        if (earlier->executable == process->executable && ended_by_itself(earlier) &&
            earlier->end_ns - earlier->start_ns >= life_ns / LIKE_LENGTH_RATIO &&
            earlier->end_ns <= process->start_ns + life_ns / LIKE_LENGTH_RATIO)
            return true;
    }
    return false;
}

static enum life_kind classify(const struct profile *profile, struct process_id id, bool chosen,
                               struct lifetime all)
{
    const struct process *process = profile_process(profile, id);
    struct lifetime life = lives_of_process(profile, id);
    uint64_t from_ns = profile->window.from_ns, to_ns = ticks_end_ns(profile);
    double share =
        (double)length_ns(life, from_ns, to_ns) / (double)MAX(length_ns(all, from_ns, to_ns), 1);
    if (share >= NEARLY_ALL)
        return LIFE_SHARED;
    uint64_t life_ns = length_ns(life, 0, profile->duration_ns);
    if (chosen || lives_was_cut_short(process) || life_ns >= TICKS_LONG_LIFE_NS)
        return LIFE_OWN;
    return share >= SHORTEST_TO_SHOW && share < LONGEST_JOB && ended_by_itself(process) &&
                   follows_its_like(profile, id, life_ns)
               ? LIFE_JOB
               : LIFE_SHARED;
}

struct lifetime lives_classify(const struct profile *profile, bool chosen, enum life_kind *kinds)
{
    struct lifetime all = {UINT64_MAX, 0};
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++) {
        if (kinds[id.index] == LIFE_UNWANTED)
            continue;
        all.start_ns = MIN(all.start_ns, lives_of_process(profile, id).start_ns);
        all.end_ns = MAX(all.end_ns, lives_of_process(profile, id).end_ns);
    }
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (kinds[id.index] != LIFE_UNWANTED)
            kinds[id.index] = classify(profile, id, chosen, all);
    return all;
}

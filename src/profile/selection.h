/* The part of a profile that a report is about. With only `profile` set, it is the whole heap. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include "profile/profile.h"

struct selection {
    const struct profile *profile;
    enum space space;
    const bool *processes; /* By id, or NULL for all. */
    const bool *stacks;    /* Likewise. */
};

static inline bool selection_has_process(const struct selection *selection, struct process_id id)
{
    return !selection->processes || selection->processes[id.index];
}

static inline bool selection_has_site(const struct selection *selection, const struct site *site)
{
    return site->space == selection->space && selection_has_process(selection, site->process) &&
           (!selection->stacks || selection->stacks[site->stack.index]);
}

#endif

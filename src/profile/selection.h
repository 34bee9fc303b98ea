/* A view of a profile, which stays as it was loaded: some processes, stacks and time, and their
 * figures by site. With only `profile` set, it is the whole heap.
 *
 * Reports take sites, ticks and notes from here, since those of a window differ from the profile's.
 */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include "profile/metric.h"

/* A stretch of time, which profile/window.h makes. All zeros for the whole run. */
struct window {
    GArray *ticks, *notes;
    uint64_t first_tick_ns, last_tick_ns;
    /* The rest is zero too if only the timeline is narrowed. */
    uint64_t from_ns, to_ns;
    /* The profile's, with the window's figures, and then those of WINDOW_REST. These have no
     * stack, and no process where several ran. */
    GArray *sites;
    uint64_t *peak_ns; /* By process id. */
};

#define WINDOW_REST "[stacks not sampled]"

/* What stands for the stack of a site that has none. */
static inline const char *site_stand_in(const struct site *site)
{
    return g_strcmp0(site->call, WINDOW_REST) ? "[stack not recorded]" : WINDOW_REST;
}

struct selection {
    const struct profile *profile;
    enum space space;
    const bool *processes; /* By id, or NULL for all. */
    const bool *stacks;    /* Likewise. */
    struct window window;
};

static inline const GArray *selection_sites(const struct selection *selection)
{
    return selection->window.sites ?: selection->profile->sites;
}

static inline const GArray *selection_ticks(const struct selection *selection)
{
    return selection->window.ticks ?: selection->profile->ticks;
}

static inline const GArray *selection_notes(const struct selection *selection)
{
    return selection->window.notes ?: selection->profile->notes;
}

static inline const struct site *selection_site(const struct selection *selection,
                                                struct site_id id)
{
    return &g_array_index(selection_sites(selection), struct site, id.index);
}

static inline const struct tick *selection_tick(const struct selection *selection, uint32_t index)
{
    return &g_array_index(selection_ticks(selection), struct tick, index);
}

static inline bool selection_has_process(const struct selection *selection, struct process_id id)
{
    return !selection->processes || selection->processes[id.index];
}

static inline bool selection_has_site(const struct selection *selection, const struct site *site)
{
    return site->space == selection->space && selection_has_process(selection, site->process) &&
           (!selection->stacks || selection->stacks[site->stack.index]);
}

static inline bool selection_has_time(const struct selection *selection, uint64_t time_ns)
{
    const struct window *window = &selection->window;
    return !window->to_ns || (time_ns >= window->from_ns && time_ns <= window->to_ns);
}

/* A window has none of the evidence: it lacks counts of live blocks, and nothing says when a block
 * was lost or sampled. Only the heap has histograms and censuses of pages. */
bool selection_knows(const struct selection *selection, enum evidence needed);

/* Whether its space has that figure, which is otherwise not zero but unknown. */
static inline bool selection_has_metric(const struct selection *selection, enum metric metric)
{
    return (metric_needs(metric) <= NEEDS_CALLS || selection->space == SPACE_HEAP) &&
           selection_knows(selection, metric_needs(metric));
}

/* When a process's heap was largest, or zero. */
static inline uint64_t selection_peak_ns(const struct selection *selection, struct process_id id)
{
    return selection->window.peak_ns ? selection->window.peak_ns[id.index]
                                     : profile_process(selection->profile, id)->peak_ns;
}

static inline uint64_t selection_peak_margin(const struct selection *selection,
                                             struct process_id id)
{
    const struct process *process = profile_process(selection->profile, id);
    return selection_peak_ns(selection, id) == process->peak_ns ? process->peak_margin : 0;
}

#endif

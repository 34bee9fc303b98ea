#include "analysis/cycles.h"

/* Their nodes point back to each other and to their owner, whatever they hold. */
static bool is_linked_container(const char *wrapper)
{
    return wrapper &&
           g_regex_match_simple("^std::(__\\w+::)?(list|(multi)?(map|set))\\b", wrapper, 0, 0);
}

static bool is_containers_own(const struct profile *profile, struct headings *headings,
                              struct cycle cycle)
{
    for (uint32_t i = 0; cycle.length <= 2 && i < cycle.length; i++) {
        const struct loop_step *step = &cycle.steps[i];
        if (!step->member &&
            is_linked_container(headings_find(headings, profile_site(profile, step->site)).via))
            return true;
    }
    return false;
}

GArray *cycles_list(const struct selection *selection, struct headings *headings)
{
    const struct profile *profile = selection->profile;
    GArray *cycles = g_array_new(FALSE, FALSE, sizeof(struct cycle));
    for (uint32_t i = 1; i < profile->loop_steps->len;) {
        struct cycle cycle = {.steps = profile_loop_step(profile, i)};
        for (; i < profile->loop_steps->len &&
               profile_loop_step(profile, i)->loop.index == cycle.steps->loop.index;
             i++)
            cycle.length++;
        const struct site *site = profile_site(profile, cycle.steps->loop);
        if (site->account.leaked_blocks && selection_has_site(selection, site) &&
            !is_containers_own(profile, headings, cycle))
            g_array_append_val(cycles, cycle);
    }
    return cycles;
}

#include "analysis/cycles.h"

/* Their nodes point back to each other and to their owner, whatever they hold. */
static bool is_linked_container(const char *wrapper)
{
    return wrapper &&
           g_regex_match_simple("^std::(__\\w+::)?(list|(multi)?(map|set))\\b", wrapper, 0, 0);
}

/* Only for nodes without a type: typing tells their links from the pointers that they hold. */
static bool is_containers_own(const struct profile *profile, struct headings *headings,
                              struct cycle cycle)
{
    for (uint32_t i = 0; cycle.length <= 2 && i < cycle.length; i++) {
        const struct loop_step *step = &cycle.steps[i];
        if (!step->type &&
            is_linked_container(headings_find(headings, profile_site(profile, step->site)).via))
            return true;
    }
    return false;
}

static bool read_alike(const struct profile *profile, struct headings *headings,
                       const struct loop_step *a, const struct loop_step *b)
{
    return a->type == b->type && a->member == b->member &&
           (a->type || headings_find(headings, profile_site(profile, a->site)).place ==
                           headings_find(headings, profile_site(profile, b->site)).place);
}

static struct cycle fold(const struct profile *profile, struct headings *headings,
                         struct cycle whole)
{
    struct cycle cycle = {g_new(struct loop_step, whole.length), 0};
    for (uint32_t i = 0; i < whole.length; i++)
        if (!i || !read_alike(profile, headings, &whole.steps[i - 1], &whole.steps[i]))
            cycle.steps[cycle.length++] = whole.steps[i];
    if (cycle.length > 1 &&
        read_alike(profile, headings, cycle.steps, &cycle.steps[cycle.length - 1]))
        cycle.length--;
    return cycle;
}

static void clear_cycle(gpointer cycle)
{
    g_free(((struct cycle *)cycle)->steps);
}

GArray *cycles_list(const struct selection *selection, struct headings *headings)
{
    const struct profile *profile = selection->profile;
    GArray *cycles = g_array_new(FALSE, FALSE, sizeof(struct cycle));
    g_array_set_clear_func(cycles, clear_cycle);
    for (uint32_t i = 1; i < profile->loop_steps->len;) {
        struct cycle cycle = {.steps = profile_loop_step(profile, i)};
        for (; i < profile->loop_steps->len &&
               profile_loop_step(profile, i)->loop.index == cycle.steps->loop.index;
             i++)
            cycle.length++;
        const struct site *site = profile_site(profile, cycle.steps->loop);
        if (!site->account.leaked_blocks || !selection_has_site(selection, site) ||
            is_containers_own(profile, headings, cycle))
            continue;
        cycle = fold(profile, headings, cycle);
        g_array_append_val(cycles, cycle);
    }
    return cycles;
}

#include "analysis/stacks/headings.h"

#include "profile/selection.h"

/* How many nameless frames under an allocator of the same module are taken for its insides. */
enum { MOST_NAMELESS_HELPERS = 3 };

static const struct steps *steps_of(const struct headings *headings, struct stack_id stack)
{
    return places_of_frame(headings->places, profile_stack(headings->profile, stack)->frame);
}

static struct stack_id caller_of(const struct headings *headings, struct stack_id stack)
{
    return profile_stack(headings->profile, stack)->caller;
}

/* Returns one past the frame's outermost wrapper of the user's, or zero. */
static uint32_t chosen_step_count(const struct steps *steps)
{
    uint32_t count = steps->count;
    while (count > 0 && !steps->at[count - 1].chosen_wrapper)
        count--;
    return count;
}

void headings_init(struct headings *headings, const struct profile *profile, struct places *places,
                   bool has_chosen_wrappers)
{
    *headings = (struct headings){.profile = profile, .places = places};
    claims_init(&headings->claims, profile, places);
    if (!has_chosen_wrappers)
        return;
    struct stack_id *chosen = g_new0(struct stack_id, profile->stacks->len);
    for (struct stack_id id = {1}; id.index < profile->stacks->len; id.index++) {
        chosen[id.index] = chosen[caller_of(headings, id).index];
        if (!chosen[id.index].index && chosen_step_count(steps_of(headings, id)) > 0)
            chosen[id.index] = id;
    }
    headings->outermost_chosen = chosen;
}

void headings_deinit(struct headings *headings)
{
    claims_deinit(&headings->claims);
    g_clear_pointer(&headings->outermost_hidden, g_free);
    g_clear_pointer(&headings->outermost_chosen, g_free);
}

static bool is_wrapper(const struct step *step)
{
    return step->role == ROLE_RUNTIME || step->role == ROLE_ALLOCATOR;
}

static bool is_all_wrappers(const struct headings *headings, struct stack_id stack)
{
    if (!stack.index)
        return false;
    const struct steps *steps = steps_of(headings, stack);
    for (uint32_t i = 0; i < steps->count; i++)
        if (!is_wrapper(&steps->at[i]))
            return false;
    return true;
}

/* Returns the last of the callers of `stack` that hold only wrappers, or `stack` if there is none.
 * A library can recurse thousands deep, so each answer is kept for all the frames passed. */
static struct stack_id skip_hidden_callers(struct headings *headings, struct stack_id stack)
{
    if (!is_all_wrappers(headings, caller_of(headings, stack)))
        return stack;
    if (!headings->outermost_hidden)
        headings->outermost_hidden = g_new0(struct stack_id, headings->profile->stacks->len);
    struct stack_id *known = headings->outermost_hidden;
    struct stack_id reached = stack;
    while (is_all_wrappers(headings, caller_of(headings, reached)) && !known[reached.index].index)
        reached = caller_of(headings, reached);
    struct stack_id last = known[reached.index].index ? known[reached.index] : reached;
    for (; stack.index != reached.index; stack = caller_of(headings, stack))
        known[stack.index] = last;
    return last;
}

/* Whatever a wrapper of the user's calls is folded with it, and so are the nameless helpers of an
 * allocator in a stripped module. */
static struct position search_start(const struct headings *headings, struct stack_id leaf)
{
    if (headings->outermost_chosen && headings->outermost_chosen[leaf.index].index) {
        struct stack_id chosen = headings->outermost_chosen[leaf.index];
        return (struct position){chosen, chosen_step_count(steps_of(headings, chosen)) - 1};
    }
    struct module_id module = steps_of(headings, leaf)->at[0].place->module;
    struct stack_id stack = leaf;
    for (int i = 0; i <= MOST_NAMELESS_HELPERS && stack.index; i++) {
        const struct step *step = &steps_of(headings, stack)->at[0];
        if (step->role == ROLE_ALLOCATOR && step->place->module.index == module.index)
            return (struct position){stack, 0};
        if (!step->place->nameless)
            break;
        stack = caller_of(headings, stack);
    }
    return (struct position){leaf, 0};
}

static const struct step *step_at(const struct headings *headings, struct position position)
{
    return &steps_of(headings, position.stack)->at[position.step];
}

static struct position outermost_step(const struct headings *headings, struct stack_id stack)
{
    return (struct position){stack, steps_of(headings, stack)->count - 1};
}

/* For what a runtime allocates for itself. Where the loader runs a library's constructor, the
 * library says more than the loader. */
static struct heading runtime_heading(const struct headings *headings, struct stack_id leaf,
                                      struct position wrapper)
{
    struct position position = outermost_step(headings, leaf);
    if (wrapper.stack.index && step_at(headings, wrapper)->place->module.index ==
                                   step_at(headings, position)->place->module.index)
        position = wrapper;
    return (struct heading){.place = step_at(headings, position)->place, .position = position};
}

static struct position next_step(const struct headings *headings, struct position at)
{
    bool is_last = at.step + 1 == steps_of(headings, at.stack)->count;
    return is_last ? (struct position){caller_of(headings, at.stack), 0}
                   : (struct position){at.stack, at.step + 1};
}

/* The function that reports a pool's block is its allocator, whatever it is called. */
static struct position past_pool_allocator(const struct headings *headings, struct position at)
{
    struct position reporter = next_step(headings, at);
    if (at.step || !is_wrapper(step_at(headings, at)) || !reporter.stack.index)
        return at;
    struct position caller = next_step(headings, reporter);
    return caller.stack.index && step_at(headings, caller)->role != ROLE_START_UP ? caller : at;
}

/* For a stack in which no function says more than what the interpreter was doing. */
static const char *activity_of(const struct claim *claim)
{
    if (claim->via && claim->via_kind != VIA_FINAL)
        return claim->via_kind == VIA_SOME_IMPORT ? "[finding and reading modules]" : claim->via;
    return claim->ending     ? "[Python shutdown]"
           : claim->starting ? "[Python start-up]"
                             : "[Python itself]";
}

static struct heading script_heading(const struct headings *headings, const struct claim *claim)
{
    bool loading = claim->importing || (claim->starting && !claim->ending);
    if (claim->rank == RANK_NONE || (claim->importing && claim->rank < RANK_USER))
        return (struct heading){places_named(headings->places, activity_of(claim)),
                                .scripted = true, .loading = loading};
    return (struct heading){step_at(headings, claim->head)->place,
                            claim->head,
                            claim->via,
                            .own = true,
                            .scripted = true,
                            .loading = loading,
                            .vague_via = claim->via_kind == VIA_SOME_IMPORT};
}

struct heading headings_find(struct headings *headings, const struct site *site)
{
    if (!site->stack.index)
        return (struct heading){.place = places_named(headings->places, site_stand_in(site))};
    if (profile_is_inspection(headings->profile))
        return (struct heading){
            steps_of(headings, site->stack)->at[0].place, {site->stack, 0}, .own = true};
    const struct claim *claim = claims_find(&headings->claims, site->stack);
    if (claim && site->space != SPACE_POOLED)
        return script_heading(headings, claim);

    struct position wrapper = {{0}, 0};
    struct position at = search_start(headings, site->stack);
    if (site->space == SPACE_POOLED && at.stack.index == site->stack.index)
        at = past_pool_allocator(headings, at);
    while (at.stack.index && is_wrapper(step_at(headings, at))) {
        wrapper = at;
        if (++at.step == steps_of(headings, at.stack)->count) {
            wrapper = outermost_step(headings, skip_hidden_callers(headings, at.stack));
            at = (struct position){caller_of(headings, wrapper.stack), 0};
        }
    }
    if (!at.stack.index || step_at(headings, at)->role == ROLE_START_UP)
        return runtime_heading(headings, site->stack, wrapper);

    struct heading heading = {step_at(headings, at)->place, at, .own = true};
    if (wrapper.stack.index && site->space != SPACE_POOLED)
        heading.via = step_at(headings, wrapper)->place->name;
    else if (site->space == SPACE_POOLED ||
             (site->call && g_str_has_prefix(site->call, "operator new")))
        heading.via = site->call;
    return heading;
}

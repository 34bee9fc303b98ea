#include "analysis/stacks/paths.h"

#include <string.h>

/* The most functions in a cycle that is recognised as recursion. */
enum { LONGEST_CYCLE = sizeof(uint64_t) };

struct __attribute__((packed)) path_function {
    uint32_t function;
    /* Its low byte and those of the nearest callers', to rule out recursion at a glance. */
    uint64_t recent;
};

_Static_assert(sizeof(gpointer) == sizeof(uint64_t), "a key holds two ids");

guint paths_hash_ids(gconstpointer key)
{
    return (guint)((GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

void paths_init(struct paths *paths, const struct profile *profile, enum detail detail,
                char *const *wrappers)
{
    *paths = (struct paths){
        .profile = profile,
        .detail = detail,
        .places = places_create(profile, detail, wrappers),
        .table = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct path)), 1),
        .later_callees = g_hash_table_new(paths_hash_ids, NULL),
        .by_stack = g_new0(uint32_t, profile->stacks->len),
        .pending = g_array_new(FALSE, FALSE, sizeof(struct stack_id)),
    };
    paths->by_stack[0] = 1;
    if (detail == DETAIL_BRIEF)
        paths->functions =
            g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct path_function)), 1);
    headings_init(&paths->headings, profile, paths->places, wrappers && detail_is_short(detail));
}

void paths_deinit(struct paths *paths)
{
    if (!paths->profile)
        return;
    headings_deinit(&paths->headings);
    places_destroy(paths->places);
    g_array_unref(paths->table);
    g_clear_pointer(&paths->functions, g_array_unref);
    g_hash_table_unref(paths->later_callees);
    g_free(paths->by_stack);
    g_array_unref(paths->pending);
    *paths = (struct paths){0};
}

static const struct path_function *function_of(const struct paths *paths, struct path_id id)
{
    return &g_array_index(paths->functions, struct path_function, id.index);
}

/* Most paths have one callee, which is found without hashing. */
static struct path_id callee_at(struct paths *paths, struct path_id caller, const struct step *step)
{
    struct path_id first = paths_get(paths, caller)->first_callee;
    if (first.index && paths_get(paths, first)->place == step->place)
        return first;

    struct path_id added = {paths->table->len};
    if (first.index) {
        gpointer key = GSIZE_TO_POINTER((uint64_t)caller.index << 32 | step->place->index);
        struct path_id known = {GPOINTER_TO_UINT(g_hash_table_lookup(paths->later_callees, key))};
        if (known.index)
            return known;
        g_hash_table_insert(paths->later_callees, key, GUINT_TO_POINTER(added.index));
    } else {
        paths_get(paths, caller)->first_callee = added;
    }
    struct path path = {.place = step->place, .caller = caller};
    g_array_append_val(paths->table, path);
    if (paths->functions) {
        struct path_function own = {step->function, function_of(paths, caller)->recent << 8 |
                                                        (uint8_t)step->function};
        g_array_append_val(paths->functions, own);
    }
    return added;
}

/* A call back into a recent function takes that function's position in the path. */
static struct path_id extend(struct paths *paths, struct path_id caller, const struct step *step)
{
    if (!paths->functions)
        return callee_at(paths, caller, step);
    uint64_t low_bytes = function_of(paths, caller)->recent;
    bool may_recur = memchr(&low_bytes, (uint8_t)step->function, LONGEST_CYCLE);
    struct path_id recent = caller;
    for (int i = 0; may_recur && i < LONGEST_CYCLE && recent.index; i++) {
        const struct path *path = paths_get(paths, recent);
        if (function_of(paths, recent)->function == step->function &&
            path->place->file == step->place->file)
            return callee_at(paths, path->caller, step);
        recent = path->caller;
    }
    return callee_at(paths, caller, step);
}

/* In a stripped module, the exported function further out says more than an offset does. */
static bool is_nameless_helper(const struct paths *paths, struct path_id caller,
                               const struct place *place)
{
    const struct place *outer = paths_get(paths, caller)->place;
    return detail_is_short(paths->detail) && place->nameless && outer && !outer->nameless &&
           outer->module.index == place->module.index;
}

/* Adds a frame's steps as callers, from the outermost down to and including `innermost`. */
static struct path_id extend_by_frame(struct paths *paths, struct path_id path,
                                      struct frame_id frame, uint32_t innermost)
{
    const struct steps *steps = places_of_frame(paths->places, frame);
    for (uint32_t i = steps->count; i-- > innermost;) {
        if (steps->at[i].role == ROLE_START_UP)
            path = (struct path_id){0};
        else if (steps->at[i].role == ROLE_OWN &&
                 !is_nameless_helper(paths, path, steps->at[i].place))
            path = extend(paths, path, &steps->at[i]);
    }
    return path;
}

static struct path_id path_of_stack(struct paths *paths, struct stack_id stack)
{
    g_array_set_size(paths->pending, 0);
    for (; !paths->by_stack[stack.index]; stack = claims_caller(&paths->headings.claims, stack))
        g_array_append_val(paths->pending, stack);

    struct path_id path = {paths->by_stack[stack.index] - 1};
    for (uint32_t i = paths->pending->len; i-- > 0;) {
        stack = g_array_index(paths->pending, struct stack_id, i);
        path = extend_by_frame(paths, path, profile_stack(paths->profile, stack)->frame, 0);
        paths->by_stack[stack.index] = path.index + 1;
    }
    return path;
}

struct path_id paths_callee(struct paths *paths, struct path_id caller, const struct place *place)
{
    return callee_at(paths, caller, &(struct step){.place = place});
}

struct path_id paths_find(struct paths *paths, const struct heading *heading)
{
    if (!heading->own)
        return paths_callee(paths, (struct path_id){0}, heading->place);
    const struct stack *stack = profile_stack(paths->profile, heading->position.stack);
    uint32_t step = heading->position.step;
    struct path_id caller =
        path_of_stack(paths, claims_caller(&paths->headings.claims, heading->position.stack));
    caller = extend_by_frame(paths, caller, stack->frame, step + 1);
    return extend(paths, caller, &places_of_frame(paths->places, stack->frame)->at[step]);
}

#include "analysis/compare/difference.h"

#include "base/text.h"
#include "profile/types.h"

#include <string.h>

/* So that one function with very many allocating lines cannot take quadratic time. */
enum { MOST_PATHS_COMPARED = 32 };

/* What is known of a stack of names. */
struct node {
    uint32_t first_paths[SIDE_COUNT]; /* Each heads a list of the paths that have a value. */
    uint64_t values[SIDE_COUNT];
};

/* What is known of one side's path. */
struct match {
    struct path_id node;
    uint32_t next_path;
    uint64_t value;
};

struct matcher {
    struct difference *difference;
    GArray *nodes; /* By path, among those of names. */
    GArray *matches[SIDE_COUNT];
    bool *shared_builds[SIDE_COUNT];
};

static struct match *match_at(const struct matcher *matcher, enum side side, uint32_t path)
{
    return &g_array_index(matcher->matches[side], struct match, path);
}

/* Returns, by module id and for g_free(), whether offsets in it mean the same in `other`. */
static bool *find_shared_builds(const struct profile *profile, const struct profile *other)
{
    g_autoptr(GHashTable) builds = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct module_id id = {1}; id.index < other->modules->len; id.index++)
        if (profile_module(other, id)->build_id)
            g_hash_table_add(builds, (gpointer)profile_module(other, id)->build_id);
    bool *shared = g_new0(bool, profile->modules->len);
    for (struct module_id id = {1}; id.index < profile->modules->len; id.index++) {
        const char *build_id = profile_module(profile, id)->build_id;
        shared[id.index] = build_id && g_hash_table_contains(builds, build_id);
    }
    return shared;
}

static const char *module_name(struct difference *difference, enum side side, struct module_id id)
{
    const struct module *module = profile_module(difference->paths[side].profile, id);
    g_autofree char *name = g_strdup_printf("[%s]", module->generated ? "generated"
                                                    : module->path    ? text_basename(module->path)
                                                                      : "unknown");
    return g_string_chunk_insert_const(difference->names, name);
}

/* Compilers number a function's lambdas in order, and some leave the numbers out. */
static const char *lasting_name(struct difference *difference, const char *name)
{
    g_autofree char *lasting = g_strdup(name);
    for (char *at = strstr(lasting, "{lambda"); at && (at = strchr(at, '#')); at++) {
        const char *end = at + 1 + strspn(at + 1, "0123456789");
        if (*end == '}')
            memmove(at, end, strlen(end) + 1);
    }
    return g_string_chunk_insert_const(difference->names, lasting);
}

static const char *name_of(struct difference *difference, enum side side, const struct place *place,
                           bool is_same_build)
{
    if (is_same_build)
        return g_string_chunk_insert_const(difference->names, place->name);
    return place->nameless ? module_name(difference, side, place->module)
                           : lasting_name(difference, place->name);
}

static const char *origin_of(const struct paths *paths, const struct place *place)
{
    const char *path = place->file ?: profile_module(paths->profile, place->module)->path;
    return path ?: "";
}

static const char *file_name(struct difference *difference, const struct place *place)
{
    return g_string_chunk_insert_const(difference->names, text_basename(place->file));
}

/* Every frame counts, so that a function with nothing to compare does not seem to have moved. */
static void list_names(struct matcher *matcher, enum side side)
{
    struct difference *difference = matcher->difference;
    const struct difference_query *query = &difference->query;
    struct paths *paths = &difference->paths[side];
    paths_init(paths, query->selections[side].profile, query->detail, query->wrappers);
    for (struct frame_id id = {1}; id.index < paths->profile->frames->len; id.index++) {
        const struct steps *steps = places_of_frame(paths->places, id);
        for (uint32_t i = 0; i < steps->count; i++) {
            const struct place *place = steps->at[i].place;
            bool shared = matcher->shared_builds[side][place->module.index];
            namesakes_add(&difference->namesakes, name_of(difference, side, place, shared), side,
                          origin_of(paths, place));
            if (query->by == BY_FILE && place->file)
                namesakes_add(&difference->namesakes, file_name(difference, place), side,
                              place->file);
        }
    }
}

static void match_paths(struct matcher *matcher, enum side side)
{
    struct difference *difference = matcher->difference;
    const struct paths *paths = &difference->paths[side];
    const bool *shared = matcher->shared_builds[side];
    g_autoptr(GPtrArray) names = g_ptr_array_new(); /* By place. */
    for (struct path_id id = {1}; id.index < paths->table->len; id.index++) {
        const struct path *path = paths_get(paths, id);
        const struct place *place = path->place;
        bool vague = place->nameless && !shared[place->module.index];
        if (place->index >= names->len)
            g_ptr_array_set_size(names, (gint)place->index + 1);
        if (!names->pdata[place->index]) {
            const char *name = name_of(difference, side, place, shared[place->module.index]);
            name = namesakes_find(&difference->namesakes, name, side, origin_of(paths, place));
            names->pdata[place->index] =
                (gpointer)places_intern(difference->named.places, (struct place){.name = name});
        }

        /* Inlining changes how many nameless frames there are. */
        const struct place *name = names->pdata[place->index];
        struct match *match = match_at(matcher, side, id.index);
        match->node = match_at(matcher, side, path->caller.index)->node;
        if (!vague || paths_get(&difference->named, match->node)->place != name)
            match->node = paths_callee(&difference->named, match->node, name);
        if (match->value) {
            g_array_set_size(matcher->nodes, difference->named.table->len);
            struct node *node = &g_array_index(matcher->nodes, struct node, match->node.index);
            node->values[side] += match->value;
            match->next_path = node->first_paths[side];
            node->first_paths[side] = id.index;
        }
    }
}

static void add_side(struct matcher *matcher, enum side side)
{
    struct difference *difference = matcher->difference;
    const struct difference_query *query = &difference->query;
    const struct selection *selection = &query->selections[side];
    struct paths *paths = &difference->paths[side];
    totals_init(difference->totals[side], selection);
    bool one_process = query->metric == METRIC_PEAK && !query->every_peak;
    struct process_id largest = difference->totals[side][selection->space].largest;

    for (struct site_id id = {1}; id.index < selection_sites(selection)->len; id.index++) {
        const struct site *site = selection_site(selection, id);
        uint64_t value = metric_value(query->metric, &site->account);
        if (!value || !selection_has_site(selection, site) ||
            (one_process && site->process.index != largest.index))
            continue;
        struct heading heading = headings_find(&paths->headings, site);
        struct path_id path = paths_find(paths, &heading);
        g_array_set_size(matcher->matches[side], paths->table->len);
        match_at(matcher, side, path.index)->value += value;
        difference->values[side] += value;
    }
    match_paths(matcher, side);
}

static bool has_value(const struct matcher *matcher, enum side side, uint32_t path, uint64_t value)
{
    for (int i = 0; path && i < MOST_PATHS_COMPARED;
         i++, path = match_at(matcher, side, path)->next_path)
        if (match_at(matcher, side, path)->value == value)
            return true;
    return false;
}

/* Of the lines that share a stack's names, one whose value the other side has too did not change.
 */
static struct path_id changed_path(const struct matcher *matcher, const struct node *node,
                                   enum side side)
{
    struct path_id best = {0};
    bool best_changed = false;
    for (uint32_t path = node->first_paths[side]; path;
         path = match_at(matcher, side, path)->next_path) {
        uint64_t value = match_at(matcher, side, path)->value;
        bool changed = !has_value(matcher, !side, node->first_paths[!side], value);
        if (changed != best_changed ? changed
                                    : value >= match_at(matcher, side, best.index)->value) {
            best.index = path;
            best_changed = changed;
        }
    }
    return best;
}

static const char *group_name(struct difference *difference, const struct change *stack)
{
    enum side side = stack->paths[SIDE_NEW].index ? SIDE_NEW : SIDE_OLD;
    const struct place *place = paths_get(&difference->paths[side], stack->paths[side])->place;
    if (difference->query.by == BY_FUNCTION)
        return stack->name;
    if (difference->query.by != BY_FILE || !place->file)
        return module_name(difference, side, place->module);
    const char *name =
        namesakes_find(&difference->namesakes, file_name(difference, place), side, place->file);
    return namesakes_origin(&difference->namesakes, name) ?: name;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    uint64_t first = values_distance(a->values), second = values_distance(b->values);
    return first == second ? values_rose(b->values) - values_rose(a->values)
                           : (first < second) - (first > second);
}

/* `stacks` are in order, so a group takes the first that went its way. */
static GArray *group_stacks(struct difference *difference, const GArray *stacks)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *group_of = g_new(uint32_t, stacks->len + 1);
    for (uint32_t i = 0; i < stacks->len; i++) {
        const struct change *stack = &g_array_index(stacks, struct change, i);
        const char *name = group_name(difference, stack);
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
        if (!number) {
            number = g_array_append_vals(groups, &(struct change){.name = name}, 1)->len;
            g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
        }
        group_of[i] = number - 1;
        for (int side = 0; side < SIDE_COUNT; side++)
            g_array_index(groups, struct change, number - 1).values[side] += stack->values[side];
    }
    for (uint32_t i = 0; i < stacks->len; i++) {
        const struct change *stack = &g_array_index(stacks, struct change, i);
        struct change *group = &g_array_index(groups, struct change, group_of[i]);
        if (!group->node.index && values_rose(stack->values) == values_rose(group->values)) {
            group->node = stack->node;
            memcpy(group->paths, stack->paths, sizeof group->paths);
        }
    }
    g_array_sort(groups, compare_changes);
    return groups;
}

static GArray *list_stacks(const struct matcher *matcher)
{
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(struct change));
    for (uint32_t i = 1; i < matcher->nodes->len; i++) {
        const struct node *node = &g_array_index(matcher->nodes, struct node, i);
        struct change change = {.node = {i}};
        change.name = paths_get(&matcher->difference->named, change.node)->place->name;
        for (int side = 0; side < SIDE_COUNT; side++) {
            change.values[side] = node->values[side];
            change.paths[side] = changed_path(matcher, node, side);
        }
        if (change.values[SIDE_OLD] || change.values[SIDE_NEW])
            g_array_append_val(stacks, change);
    }
    g_array_sort(stacks, compare_changes);
    return stacks;
}

static GArray *compare_types(struct difference *difference)
{
    enum scanned_part part = scanned_part_of(difference->query.metric);
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDE_COUNT; side++) {
        totals_init(difference->totals[side], &difference->query.selections[side]);
        g_autoptr(GArray) totals = types_total(&difference->query.selections[side], part);
        for (guint i = 0; i < totals->len; i++) {
            const struct type_total *total = &g_array_index(totals, struct type_total, i);
            const char *name =
                total->type ? g_string_chunk_insert_const(difference->names, total->type) : NULL;
            uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
            if (!number) {
                number = g_array_append_vals(changes, &(struct change){.name = name}, 1)->len;
                g_hash_table_insert(numbers, (gpointer)name, GUINT_TO_POINTER(number));
            }
            g_array_index(changes, struct change, number - 1).values[side] =
                total->parts[part].bytes;
            difference->values[side] += total->parts[part].bytes;
        }
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static GArray *compare_stacks(struct difference *difference)
{
    const struct difference_query *query = &difference->query;
    g_autoptr(GArray) nodes = g_array_new(FALSE, TRUE, sizeof(struct node));
    g_autoptr(GArray) old = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct match)), 1);
    g_autoptr(GArray) new = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct match)), 1);
    const struct selection *sides = query->selections;
    g_autofree bool *in_new = find_shared_builds(sides[SIDE_OLD].profile, sides[SIDE_NEW].profile);
    g_autofree bool *in_old = find_shared_builds(sides[SIDE_NEW].profile, sides[SIDE_OLD].profile);
    struct matcher matcher = {difference, nodes, {old, new}, {in_new, in_old}};
    list_names(&matcher, SIDE_OLD);
    list_names(&matcher, SIDE_NEW);
    add_side(&matcher, SIDE_OLD);
    add_side(&matcher, SIDE_NEW);

    g_autoptr(GArray) stacks = list_stacks(&matcher);
    return query->by == BY_STACK ? g_array_ref(stacks) : group_stacks(difference, stacks);
}

void difference_init(struct difference *difference, const struct difference_query *query)
{
    *difference = (struct difference){.query = *query, .names = g_string_chunk_new(1 << 14)};
    paths_init(&difference->named, query->selections[SIDE_NEW].profile, DETAIL_FULL, NULL);
    namesakes_init(&difference->namesakes);
    difference->changes =
        query->by == BY_TYPE ? compare_types(difference) : compare_stacks(difference);
    uint32_t count = difference->changes->len;
    while (!query->with_unchanged && count &&
           !values_distance(difference_change(difference, count - 1)->values))
        count--;
    g_array_set_size(difference->changes, count);
}

void difference_deinit(struct difference *difference)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        totals_deinit(difference->totals[side]);
        paths_deinit(&difference->paths[side]);
    }
    g_array_unref(difference->changes);
    paths_deinit(&difference->named);
    g_string_chunk_free(difference->names);
    namesakes_deinit(&difference->namesakes);
}

void difference_names(const struct difference *difference, const struct change *change,
                      GPtrArray *names)
{
    g_ptr_array_set_size(names, 0);
    const struct paths *named = &difference->named;
    for (struct path_id id = change->node; id.index; id = paths_get(named, id)->caller)
        g_ptr_array_add(names, (gpointer)paths_get(named, id)->place->name);
}

#include "scan/graph/loops.h"

#include "base/pair_index.h"
#include "scan/types/block_types.h"

enum { MOST_OWNERS_TRIED = 8, MOST_TIES_COUNTED = 64 };

#define NOWHERE UINT32_MAX

/* Sets of enum grip, and a flag. */
enum {
    OWNING_GRIPS = 1 << GRIP_OWNS | 1 << GRIP_UNKNOWN,
    PLAIN_GRIPS = 1 << GRIP_PLAIN | 1 << GRIP_UNKNOWN,
    ALL_GRIPS = OWNING_GRIPS | PLAIN_GRIPS | 1 << GRIP_WEAK,
    ONE_WAY = 2 << GRIP_WEAK, /* Keeps off two-way links. */
};

void loop_finder_deinit(struct loop_finder *finder)
{
    g_clear_pointer(&finder->sources, g_free);
    g_clear_pointer(&finder->loops, g_hash_table_unref);
}

static enum grip grip_of(const struct loop_finder *finder, uint32_t from, uint32_t to)
{
    return block_types_grip(finder->graph->types, from, to);
}

static bool is_open(const struct loop_finder *finder, uint32_t block)
{
    return finder->marks[block] < finder->closed;
}

static bool points_to(const struct graph *graph, uint32_t from, uint32_t to)
{
    for (uint32_t edge = graph->first_edge[from]; edge < graph->first_edge[from + 1]; edge++)
        if (graph->edges[edge] == to)
            return true;
    return false;
}

/* Whether no block but its partner answers the block's pointers with one back. */
static bool has_one_tie(const struct loop_finder *finder, uint32_t block, uint32_t partner)
{
    const struct graph *graph = finder->graph;
    uint32_t first = graph->first_edge[block], end = graph->first_edge[block + 1];
    if (end - first > MOST_TIES_COUNTED)
        return false;
    for (uint32_t edge = first; edge < end; edge++) {
        uint32_t other = graph->edges[edge];
        if (other != partner && is_open(finder, other) && points_to(graph, other, block) &&
            grip_of(finder, other, block) == GRIP_UNKNOWN)
            return false;
    }
    return true;
}

/* Whether the pointer by which the search came to the block is only half of a two-way link. */
static bool is_two_way_link(const struct loop_finder *finder, uint32_t start, uint32_t block,
                            bool *may_pair)
{
    uint32_t source = finder->sources[block] - 1;
    if (block == start || !points_to(finder->graph, block, source))
        return false;
    enum grip there = grip_of(finder, source, block), back = grip_of(finder, block, source);
    if (there == GRIP_OWNS || back == GRIP_OWNS)
        return false;
    /* A link and its way back are different members. */
    const char *member = block_types_member(finder->graph->types, source, block);
    if (there == GRIP_PLAIN && member &&
        member == block_types_member(finder->graph->types, block, source))
        return false;
    if (source != start || there != GRIP_UNKNOWN || back != GRIP_UNKNOWN || !*may_pair)
        return true;
    *may_pair = false; /* With a second such tie, neither is the only one. */
    return !has_one_tie(finder, start, block) || !has_one_tie(finder, block, start);
}

/* Searches by breadth, along pointers with those grips, for a block that points to `goal`. Until
 * forget(), the queue has the `*count` blocks met. */
static uint32_t search(struct loop_finder *finder, uint32_t start, uint32_t goal, unsigned grips,
                       size_t *count)
{
    const struct graph *graph = finder->graph;
    bool may_pair = true;
    *count = 0;
    finder->queue[(*count)++] = start;
    finder->sources[start] = start + 1;
    for (size_t next = 0; next < *count; next++) {
        uint32_t block = finder->queue[next];
        if ((grips & ONE_WAY) && is_two_way_link(finder, start, block, &may_pair))
            continue;
        for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1];
             edge++) {
            uint32_t target = graph->edges[edge];
            if (!is_open(finder, target) || (finder->sources[target] && target != goal) ||
                !(grips >> grip_of(finder, block, target) & 1))
                continue;
            if (target == goal)
                return block;
            finder->sources[target] = block + 1;
            finder->queue[(*count)++] = target;
        }
    }
    return NOWHERE;
}

static void forget(struct loop_finder *finder, size_t count)
{
    for (size_t i = 0; i < count; i++)
        finder->sources[finder->queue[i]] = 0;
}

static bool are_alike(const struct loop_step *a, const struct loop_step *b)
{
    return a->type == b->type && a->member == b->member &&
           (a->type || a->site.index == b->site.index);
}

/* Appends the step, having cut off one that is alike and all that came after that. */
static void push_step(GArray *steps, GHashTable *places, uint32_t type, struct loop_step step)
{
    uint32_t kind = type ?: ~step.site.index, member = step.member ? g_str_hash(step.member) : 0;
    uint32_t place = pair_index_get(places, kind, member);
    if (place && place <= steps->len &&
        are_alike(&g_array_index(steps, struct loop_step, place - 1), &step)) {
        g_array_index(steps, struct loop_step, place - 1) = step;
        g_array_set_size(steps, place);
    } else {
        pair_index_put(places, kind, member, g_array_append_val(steps, step)->len);
    }
}

/* From `last` back to the search's start. */
static bool add_steps(struct loop_finder *finder, struct loop_step step, uint32_t start,
                      uint32_t last)
{
    const struct graph *graph = finder->graph;
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof step);
    g_autoptr(GHashTable) places = pair_index_create();
    for (uint32_t block = last, next = start;; next = block, block = finder->sources[block] - 1) {
        step.site.index = graph->sites[block];
        step.type = block_types_name(graph->types, block);
        step.member = block_types_member(graph->types, block, next);
        if (!step.site.index)
            return false;
        push_step(steps, places, block_types_id(graph->types, block), step);
        if (block == start)
            break;
    }
    g_hash_table_insert(finder->loops, GUINT_TO_POINTER(step.loop.index), g_steal_pointer(&steps));
    return true;
}

static bool add_loop(struct loop_finder *finder, uint32_t site, uint32_t start, unsigned grips)
{
    size_t count = 0;
    uint32_t last = search(finder, start, start, grips, &count);
    struct loop_step common = {{site}, .is_doubtful = !(grips & ONE_WAY)};
    bool added = last != NOWHERE && add_steps(finder, common, start, last);
    forget(finder, count);
    return added;
}

static bool leads_to(struct loop_finder *finder, uint32_t start, uint32_t goal)
{
    size_t count = 0;
    bool found = search(finder, start, goal, ALL_GRIPS, &count) != NOWHERE;
    forget(finder, count);
    return found;
}

/* The block that stands for a cycle may only hang from it, and point back to its owner. */
static bool add_loop_of_owner(struct loop_finder *finder, uint32_t site, uint32_t leader)
{
    size_t count = 0;
    search(finder, leader, NOWHERE, 1 << GRIP_PLAIN | 1 << GRIP_WEAK, &count);
    uint32_t owners[MOST_OWNERS_TRIED];
    size_t owner_count = MIN(count - 1, MOST_OWNERS_TRIED);
    memcpy(owners, finder->queue + 1, owner_count * sizeof *owners);
    forget(finder, count);
    for (size_t i = 0; i < owner_count; i++)
        if (leads_to(finder, owners[i], leader) &&
            add_loop(finder, site, owners[i], OWNING_GRIPS | ONE_WAY))
            return true;
    return false;
}

void loop_finder_try(struct loop_finder *finder, uint32_t leader)
{
    uint32_t site = finder->graph->sites[leader];
    if (!finder->loops) {
        finder->loops = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        finder->sources = g_new0(uint32_t, finder->graph->block_count);
    }
    const GArray *known = g_hash_table_lookup(finder->loops, GUINT_TO_POINTER(site));
    if (!site || (known && !g_array_index(known, struct loop_step, 0).is_doubtful))
        return;
    if (!add_loop(finder, site, leader, OWNING_GRIPS | ONE_WAY) &&
        !add_loop_of_owner(finder, site, leader) &&
        !add_loop(finder, site, leader, PLAIN_GRIPS | ONE_WAY) && !known)
        add_loop(finder, site, leader, OWNING_GRIPS);
}

void loop_finder_book(const struct loop_finder *finder, struct profile *profile)
{
    GHashTableIter loops;
    if (!finder->loops)
        return;
    g_hash_table_iter_init(&loops, finder->loops);
    for (GArray *steps; g_hash_table_iter_next(&loops, NULL, (gpointer *)&steps);)
        for (guint i = steps->len; i-- > 0;)
            profile_add_loop_step(profile, g_array_index(steps, struct loop_step, i));
}

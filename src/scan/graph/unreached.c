#include "scan/graph/unreached.h"

#include "base/cleanup.h"
#include "base/pair_index.h"
#include "profile/leaks.h"
#include "scan/graph/large_array.h"
#include "scan/graph/loops.h"
#include "scan/graph/possibly_held.h"
#include "scan/types/block_types.h"

enum standing { UNSEEN, FOLLOWER, LEADER, LEADER_ON_LOOP, COUNTED };

struct flood {
    const struct graph *graph;
    struct profile *profile;
    uint8_t *marks; /* By block. */
    uint32_t *pending;
    GHashTable *rows;
    size_t unseen;
    struct leak run; /* The latest blocks, which are alike and not yet in a row. */
};

static void end_run(struct flood *flood)
{
    struct leak run = flood->run;
    if (!run.site.index)
        return;
    uint32_t row = pair_index_get(flood->rows, run.site.index, run.through.index);
    if (row)
        amount_add(&profile_leak(flood->profile, row)->amount, run.amount);
    else
        pair_index_put(flood->rows, run.site.index, run.through.index,
                       profile_add_leak(flood->profile, run));
}

static inline void count_block(struct flood *flood, uint32_t block, uint32_t through)
{
    uint32_t site = flood->graph->sites[block];
    if (flood->run.site.index != site || flood->run.through.index != through) {
        end_run(flood);
        flood->run = (struct leak){.site = {site}, .through = {through}};
    }
    amount_add(&flood->run.amount, graph_weigh(flood->graph, block));
    block_types_mark_leaked(flood->graph->types, block);
}

/* Raises the mark of all that `leader` leads to. */
static bool spread(struct flood *flood, uint32_t leader, enum standing mark,
                   struct scatter *scatter)
{
    const struct graph *graph = flood->graph;
    size_t count = 0;
    flood->pending[count++] = leader;
    while (count) {
        uint32_t block = flood->pending[--count];
        if (scatter_says_give_up(scatter, block))
            return false;
        /* The first edge ends up on top, so that the walk follows the tour. */
        for (uint32_t edge = graph->first_edge[block + 1]; edge-- > graph->first_edge[block];) {
            uint32_t target = graph->edges[edge];
            if (target == leader && mark == FOLLOWER)
                flood->marks[leader] = LEADER_ON_LOOP;
            if (flood->marks[target] >= mark)
                continue;
            flood->unseen -= flood->marks[target] == UNSEEN;
            flood->marks[target] = (uint8_t)mark;
            flood->pending[count++] = target;
            if (mark == COUNTED)
                count_block(flood, target, graph->sites[leader]);
        }
    }
    return true;
}

/* By site, and then by address. Of a cycle the first in this order leads, so cycles that were made
 * alike have one site wherever their blocks lie; and sites are numbered as they first allocate. */
static void list_unseen(const struct flood *flood, GArray *blocks)
{
    const struct graph *graph = flood->graph;
    uint32_t last_site = 0;
    for (uint32_t block = 0; block < graph->block_count; block++)
        last_site = MAX(last_site, graph->sites[block]);
    g_autofree uint32_t *starts = g_new0(uint32_t, (size_t)last_site + 2);
    for (uint32_t block = 0; block < graph->block_count; block++)
        if (flood->marks[block] == UNSEEN)
            starts[graph->sites[block] + 1]++;
    for (uint32_t site = 0; site <= last_site; site++)
        starts[site + 1] += starts[site];
    g_array_set_size(blocks, starts[last_site + 1]);
    for (uint32_t i = 0; i < graph->block_count; i++) {
        uint32_t block = graph->by_address ? graph->by_address[i] : i;
        if (flood->marks[block] == UNSEEN)
            g_array_index(blocks, uint32_t, starts[graph->sites[block]]++) = block;
    }
}

static bool find_leaders(struct flood *flood, struct scatter *scatter, GArray *leaders)
{
    list_unseen(flood, leaders);
    guint count = 0;
    for (guint i = 0; i < leaders->len && flood->unseen; i++) {
        uint32_t block = g_array_index(leaders, uint32_t, i);
        if (flood->marks[block] == UNSEEN) {
            flood->marks[block] = LEADER;
            flood->unseen--;
            g_array_index(leaders, uint32_t, count++) = block;
            if (!spread(flood, block, FOLLOWER, scatter))
                return false;
        }
    }
    g_array_set_size(leaders, count);
    return true;
}

bool unreached_add_leaks(const struct graph *graph, const struct search *search,
                         struct scatter *scatter, struct profile *profile)
{
    size_t unseen = graph->node_count + 1 - search->count;
    if (!unseen)
        return true;
    g_autofree uint8_t *marks = LARGE_NEW(uint8_t, graph->block_count);
    g_autofree uint32_t *pending = g_new(uint32_t, graph->block_count);
    g_autoptr(GHashTable) rows = pair_index_create();
    g_autoptr(GArray) leaders = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct flood flood = {graph, profile, marks, pending, rows, .unseen = unseen};
    for (uint32_t block = 0; block < graph->block_count; block++)
        marks[block] = search->numbers[block] ? COUNTED : UNSEEN;
    flood.unseen -= possibly_held_find(graph, marks, COUNTED, profile);
    if (!find_leaders(&flood, scatter, leaders))
        return false;
    CLEANUP(loop_finder_deinit)
    struct loop_finder loops = {graph, marks, COUNTED, .queue = pending};
    /* Only a later leader can lead to another, so those left on the way back are direct. */
    for (guint i = leaders->len; i-- > 0;) {
        uint32_t block = g_array_index(leaders, uint32_t, i);
        if (marks[block] == LEADER_ON_LOOP)
            loop_finder_try(&loops, block);
        if (marks[block] != COUNTED) {
            marks[block] = COUNTED;
            count_block(&flood, block, 0);
            spread(&flood, block, COUNTED, NULL);
        }
    }
    end_run(&flood);
    loop_finder_book(&loops, profile);
    return true;
}

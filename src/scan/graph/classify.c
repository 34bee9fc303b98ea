#include "scan/graph/classify.h"

#include "base/cleanup.h"
#include "scan/graph/holder_tree.h"
#include "scan/graph/locality_order.h"
#include "scan/graph/renumber.h"
#include "scan/graph/unreached.h"
#include "scan/types/block_types.h"

static bool find_leaks(struct search *search, const struct graph *graph, struct scatter *scatter,
                       struct profile *profile)
{
    if (search_init(search, graph, scatter) && unreached_add_leaks(graph, search, scatter, profile))
        return true;
    search_deinit(search);
    return false;
}

static void bring_neighbours_together(struct graph *graph)
{
    g_autofree uint32_t *order = locality_order_find(graph);
    renumber_blocks(graph, order);
}

static void round_to_whole_blocks(struct amount *amount)
{
    amount->blocks = (amount->blocks + LEDGER_SAMPLED_BLOCK / 2) / LEDGER_SAMPLED_BLOCK;
}

static void round_estimates(struct profile *profile, struct amount *reachable)
{
    round_to_whole_blocks(reachable);
    for (uint32_t i = 1; i < profile->leaks->len; i++)
        round_to_whole_blocks(&profile_leak(profile, i)->amount);
    for (uint32_t i = 1; i < profile->possible_holds->len; i++)
        round_to_whole_blocks(&profile_possible_hold(profile, i)->amount);
    for (uint32_t i = 1; i < profile->typed_blocks->len; i++) {
        round_to_whole_blocks(&profile_typed_blocks(profile, i)->live);
        round_to_whole_blocks(&profile_typed_blocks(profile, i)->leaked);
    }
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        round_to_whole_blocks(&profile_holder(profile, i)->own);
        round_to_whole_blocks(&profile_holder(profile, i)->retained);
    }
}

struct amount classify_blocks(struct graph *graph, struct profile *profile)
{
    CLEANUP(search_deinit) struct search search = {0};
    if (!find_leaks(&search, graph, &(struct scatter){0}, profile)) {
        bring_neighbours_together(graph);
        find_leaks(&search, graph, NULL, profile);
    }
    struct amount reachable = holder_tree_add(graph, &search, profile);
    block_types_book(graph->types, graph);
    if (graph->sample_interval)
        round_estimates(profile, &reachable);
    return reachable;
}

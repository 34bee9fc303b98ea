#include "scan/verdict.h"

#include "base/cleanup.h"
#include "scan/holder_tree.h"
#include "scan/renumber.h"
#include "scan/tour.h"
#include "scan/unreached.h"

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
    g_autofree uint32_t *order = tour_find(graph);
    renumber_blocks(graph, order);
}

struct amount verdict_add(struct graph *graph, struct profile *profile)
{
    CLEANUP(search_deinit) struct search search = {0};
    if (!find_leaks(&search, graph, &(struct scatter){0}, profile)) {
        bring_neighbours_together(graph);
        find_leaks(&search, graph, NULL, profile);
    }
    return holder_tree_add(graph, &search, profile);
}

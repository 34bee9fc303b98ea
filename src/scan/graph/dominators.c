#include "scan/graph/dominators.h"

#include "scan/graph/large_array.h"

/* Edges lead anywhere, so what they will need is fetched this many in advance. */
enum { AHEAD = 32 };

static uint32_t enter(struct search *search, uint32_t node, uint32_t parent)
{
    uint32_t number = search->count++;
    search->numbers[node] = number;
    search->nodes[number] = node;
    search->parents[number] = search->semis[number] = parent;
    return number;
}

struct descent {
    const struct graph *graph;
    struct scatter *scatter;
    uint32_t *cursors; /* By depth, the next edge. */
    uint32_t floor;    /* What has a lower number belongs to an earlier kind of root. */
};

static bool search_root(struct search *search, const struct descent *descent, uint32_t root)
{
    const uint32_t *edges = descent->graph->edges, *first_edge = descent->graph->first_edge;
    size_t last_edge = descent->graph->edge_count - 1;
    uint32_t number = enter(search, root, 0), depth = 0, edge = first_edge[root];
    for (;;) {
        uint32_t end = first_edge[search->nodes[number] + 1];
        while (edge < end) {
            __builtin_prefetch(search->numbers + edges[MIN((size_t)edge + AHEAD, last_edge)]);
            uint32_t target = edges[edge++], known = search->numbers[target];
            if (!known) {
                if (scatter_says_give_up(descent->scatter, target))
                    return false;
                descent->cursors[depth++] = edge;
                number = enter(search, target, number);
                edge = first_edge[target];
                end = first_edge[target + 1];
            } else if (known > number) {
                search->semis[known] = MIN(search->semis[known], number);
            } else if (known < number && known >= descent->floor) {
                back_edges_add(&search->back, number, known);
            }
        }
        if (!depth)
            return true;
        edge = descent->cursors[--depth];
        number = search->parents[number];
    }
}

static enum holder_kind kind_of(const struct graph *graph, uint32_t root)
{
    return g_array_index(graph->roots, struct holder, root - graph->block_count).kind;
}

bool search_init(struct search *search, const struct graph *graph, struct scatter *scatter)
{
    size_t size = graph->node_count + 1;
    *search = (struct search){.count = 1,
                              .numbers = LARGE_NEW(uint32_t, size),
                              .nodes = LARGE_NEW(uint32_t, size),
                              .parents = LARGE_NEW(uint32_t, size),
                              .semis = LARGE_NEW(uint32_t, size)};
    back_edges_init(&search->back, size, graph->edge_count);
    g_autofree uint32_t *cursors = LARGE_NEW(uint32_t, size);
    struct descent descent = {graph, scatter, cursors, 1};
    for (uint32_t root = graph->block_count; root < graph->node_count; root++) {
        if (root > graph->block_count && kind_of(graph, root) != kind_of(graph, root - 1))
            descent.floor = search->count;
        if (!search_root(search, &descent, root))
            return false;
    }
    return true;
}

void search_deinit(struct search *search)
{
    g_free(search->numbers);
    g_free(search->nodes);
    g_free(search->parents);
    g_free(search->semis);
    back_edges_deinit(&search->back);
    *search = (struct search){0};
}

/* A number's link in the forest of those that are done, and the best on the path that it skips. */
struct branch {
    uint32_t ancestor;
    uint32_t lowest, semi; /* The number with the lowest semidominator, and that. */
};

/* Makes the branch cover all the way up from `number` to `top` or below. The path is reversed on
 * the way up, and compressed on the way down. */
static inline const struct branch *evaluate(struct branch *forest, uint32_t number, uint32_t top)
{
    uint32_t below = 0, at = number;
    while (forest[at].ancestor > top) {
        uint32_t above = forest[at].ancestor;
        forest[at].ancestor = below;
        below = at;
        at = above;
    }
    while (below) {
        uint32_t next = forest[below].ancestor;
        if (forest[at].semi < forest[below].semi)
            forest[below] = forest[at];
        forest[below].ancestor = forest[at].ancestor;
        at = below;
        below = next;
    }
    return &forest[number];
}

/* One array serves three ends: a number's entry heads the list of those whose semidominator it is,
 * then links it into such a list, and at last holds its dominator or a number with the same one. */
static void settle_list(struct branch *forest, uint32_t *links, uint32_t semi)
{
    for (uint32_t number = links[semi], next; number; number = next) {
        const struct branch *best = evaluate(forest, number, semi);
        next = links[number];
        links[number] = best->semi < semi ? best->lowest : semi;
    }
}

static uint32_t find_semidominator(const struct search *search, struct branch *forest,
                                   uint32_t number)
{
    const uint32_t *sources = (const uint32_t *)search->back.sources->data;
    const uint32_t *start = search->back.starts + number % BACK_EDGES_BAND;
    uint32_t semi = search->semis[number];
    for (uint32_t edge = start[1]; edge-- > start[0];) {
        large_array_prefetch(forest + sources[edge - MIN(edge, AHEAD)], sizeof *forest);
        uint32_t candidate = evaluate(forest, sources[edge], number)->semi;
        semi = MIN(semi, candidate);
    }
    return semi;
}

static void find_semidominators(struct search *search, uint32_t *links)
{
    g_autofree struct branch *forest = LARGE_NEW(struct branch, search->count);
    for (uint32_t number = search->count - 1; number > 0; number--) {
        if (number == search->count - 1 || (number + 1) % BACK_EDGES_BAND == 0)
            back_edges_sort_band(&search->back, number / BACK_EDGES_BAND);
        settle_list(forest, links, number);
        uint32_t semi = search->semis[number] = find_semidominator(search, forest, number);
        forest[number] = (struct branch){search->parents[number], number, semi};
        if (semi == search->parents[number] || !semi) {
            links[number] = semi;
        } else {
            links[number] = links[semi];
            links[semi] = number;
        }
    }
}

uint32_t *dominators_find(struct search *search, struct graph *graph)
{
    graph_drop_edges(graph);
    g_clear_pointer(&search->numbers, g_free);
    uint32_t *dominators = LARGE_NEW(uint32_t, search->count);
    find_semidominators(search, dominators);
    for (uint32_t number = 1; number < search->count; number++)
        if (dominators[number] != search->semis[number])
            dominators[number] = dominators[dominators[number]];
    back_edges_deinit(&search->back);
    g_clear_pointer(&search->semis, g_free);
    return dominators;
}

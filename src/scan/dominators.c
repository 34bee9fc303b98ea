#include "scan/dominators.h"

#include "scan/large_array.h"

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

static void search_root(struct search *search, const struct graph *graph, uint32_t root,
                        uint32_t *cursors)
{
    uint32_t number = enter(search, root, 0), depth = 0, edge = graph->first_edge[root];
    for (;;) {
        uint32_t end = graph->first_edge[search->nodes[number] + 1];
        while (edge < end) {
            __builtin_prefetch(search->numbers +
                               graph->edges[MIN((size_t)edge + AHEAD, graph->edge_count - 1)]);
            uint32_t target = graph->edges[edge++], known = search->numbers[target];
            if (!known) {
                cursors[depth++] = edge;
                number = enter(search, target, number);
                edge = graph->first_edge[target];
                end = graph->first_edge[target + 1];
            } else if (known > number) {
                search->semis[known] = MIN(search->semis[known], number);
            }
        }
        if (!depth)
            return;
        edge = cursors[--depth];
        number = search->parents[number];
    }
}

static enum holder_kind kind_of(const struct graph *graph, uint32_t root)
{
    return g_array_index(graph->roots, struct holder, root - graph->block_count).kind;
}

void search_init(struct search *search, const struct graph *graph)
{
    size_t size = graph->node_count + 1;
    *search = (struct search){1, LARGE_NEW(uint32_t, size), LARGE_NEW(uint32_t, size),
                              LARGE_NEW(uint32_t, size), LARGE_NEW(uint32_t, size)};
    g_autofree uint32_t *cursors = LARGE_NEW(uint32_t, size);
    for (uint32_t root = graph->block_count; root < graph->node_count; root++)
        search_root(search, graph, root, cursors);
}

void search_deinit(struct search *search)
{
    g_free(search->numbers);
    g_free(search->nodes);
    g_free(search->parents);
    g_free(search->semis);
    *search = (struct search){0};
}

/* The edges that lead to a lower number, by that number. The search has dealt with the others. */
struct back_edges {
    uint32_t *ends, *sources;
};

/* Where each kind of root begins, in rising order and ended by the count. */
static GArray *find_floors(const struct search *search, const struct graph *graph)
{
    GArray *floors = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t root = graph->block_count; root < graph->node_count; root++)
        if (root == graph->block_count || kind_of(graph, root) != kind_of(graph, root - 1))
            g_array_append_val(floors, search->numbers[root]);
    return g_array_append_val(floors, search->count);
}

/* Turns each edge into the lower number that it leads to, or zero. What an earlier kind of root
 * has reached stays its own. */
static void keep_back_edges(const struct search *search, struct graph *graph)
{
    g_autoptr(GArray) floors = find_floors(search, graph);
    uint32_t *edges = graph->edges;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        uint32_t number = search->numbers[node];
        const uint32_t *floor = &g_array_index(floors, uint32_t, 0);
        while (number && floor[1] <= number)
            floor++;
        for (size_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++) {
            __builtin_prefetch(search->numbers + edges[MIN(edge + AHEAD, graph->edge_count - 1)]);
            uint32_t target = search->numbers[edges[edge]];
            edges[edge] = target < number && target >= *floor ? target : 0;
        }
    }
}

static void file_back_edges(const struct search *search, const struct graph *graph,
                            struct back_edges back)
{
    const uint32_t *edges = graph->edges;
    size_t last = graph->edge_count - 1;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        for (size_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++) {
            __builtin_prefetch(back.ends + edges[MIN(edge + AHEAD, last)]);
            __builtin_prefetch(back.sources + back.ends[edges[MIN(edge + AHEAD / 2, last)]]);
            if (edges[edge])
                back.sources[back.ends[edges[edge]]++] = search->numbers[node];
        }
    }
}

static struct back_edges collect_back_edges(const struct search *search, struct graph *graph)
{
    keep_back_edges(search, graph);
    struct back_edges back = {LARGE_NEW(uint32_t, search->count), NULL};
    for (size_t edge = 0; edge < graph->edge_count; edge++) {
        __builtin_prefetch(back.ends + graph->edges[MIN(edge + AHEAD, graph->edge_count - 1)]);
        back.ends[graph->edges[edge]] += graph->edges[edge] != 0;
    }
    uint32_t total = 0;
    for (uint32_t number = 0; number < search->count; number++) {
        uint32_t count = back.ends[number];
        back.ends[number] = total;
        total += count;
    }
    back.sources = LARGE_NEW(uint32_t, (size_t)total + 1);
    if (total)
        file_back_edges(search, graph, back);
    return back;
}

struct forest {
    uint32_t *ancestors, *labels;
    const uint32_t *semis;
};

/* The number with the lowest semidominator on the way up from `number`, among those above `top`.
 * The path is reversed on the way up, and compressed on the way down. */
static uint32_t evaluate(const struct forest *forest, uint32_t number, uint32_t top)
{
    uint32_t below = 0, at = number;
    while (forest->ancestors[at] > top) {
        uint32_t above = forest->ancestors[at];
        forest->ancestors[at] = below;
        below = at;
        at = above;
    }
    while (below) {
        uint32_t next = forest->ancestors[below];
        forest->ancestors[below] = forest->ancestors[at];
        if (forest->semis[forest->labels[at]] < forest->semis[forest->labels[below]])
            forest->labels[below] = forest->labels[at];
        at = below;
        below = next;
    }
    return forest->labels[number];
}

/* One array serves three ends: a number's entry heads the list of those whose semidominator it is,
 * then links it into such a list, and at last holds its dominator or a number with the same one. */
static void settle_list(const struct forest *forest, uint32_t *links, uint32_t semi)
{
    for (uint32_t number = links[semi], next; number; number = next) {
        uint32_t lowest = evaluate(forest, number, semi);
        next = links[number];
        links[number] = forest->semis[lowest] < semi ? lowest : semi;
    }
}

static void find_semidominators(struct search *search, struct back_edges back, uint32_t *links)
{
    g_autofree uint32_t *labels = LARGE_NEW(uint32_t, search->count);
    uint32_t *semis = search->semis;
    struct forest forest = {search->parents, labels, semis};
    for (uint32_t number = search->count - 1; number > 0; number--) {
        settle_list(&forest, links, number);
        for (uint32_t edge = back.ends[number - 1]; edge < back.ends[number]; edge++) {
            uint32_t later = back.sources[edge - MIN(edge, AHEAD)];
            __builtin_prefetch(search->parents + later);
            __builtin_prefetch(labels + later);
            __builtin_prefetch(semis + later);
            uint32_t semi = semis[evaluate(&forest, back.sources[edge], number)];
            semis[number] = MIN(semis[number], semi);
        }
        labels[number] = number;
        if (semis[number] == search->parents[number] || !semis[number]) {
            links[number] = semis[number];
        } else {
            links[number] = links[semis[number]];
            links[semis[number]] = number;
        }
    }
}

uint32_t *dominators_find(struct search *search, struct graph *graph)
{
    struct back_edges back = collect_back_edges(search, graph);
    graph_drop_edges(graph);
    g_clear_pointer(&search->numbers, g_free);

    uint32_t *dominators = LARGE_NEW(uint32_t, search->count);
    find_semidominators(search, back, dominators);
    for (uint32_t number = 1; number < search->count; number++)
        if (dominators[number] != search->semis[number])
            dominators[number] = dominators[dominators[number]];
    g_free(back.ends);
    g_free(back.sources);
    g_clear_pointer(&search->parents, g_free);
    g_clear_pointer(&search->semis, g_free);
    return dominators;
}

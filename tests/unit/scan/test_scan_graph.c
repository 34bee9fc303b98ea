/* Leaks and retained sizes of random pointer graphs, against their definitions. */
#include "profile/leaks.h"
#include "scan/graph/classify.h"
#include "scan/graph/locality_order.h"
#include "scan/graph/renumber.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { MOST_BLOCKS = 30, MOST_ROOTS = 4, MOST_NODES = MOST_BLOCKS + MOST_ROOTS, SEEDS = 3000 };
enum { NOTHING = MOST_NODES };

/* Each block has a site of its own, so that each holder is one block. */
struct model {
    uint32_t blocks, nodes;
    uint64_t sizes[MOST_BLOCKS];
    uint32_t sites[MOST_BLOCKS];
    uint64_t targets[MOST_NODES]; /* Sets of nodes are bits. */
    uint64_t weak_targets[MOST_NODES];
    uint64_t globals, stacks;
};

static uint64_t bit(uint32_t node)
{
    return UINT64_C(1) << node;
}

static struct model random_model(GRand *random)
{
    struct model model = {.blocks = g_rand_int_range(random, 1, MOST_BLOCKS + 1)};
    model.nodes = model.blocks + g_rand_int_range(random, 0, MOST_ROOTS + 1);
    uint32_t first_stack = g_rand_int_range(random, (int)model.blocks, (int)model.nodes + 1);
    double density = g_rand_double_range(random, 0.3, 3) / model.blocks;
    for (uint32_t node = 0; node < model.nodes; node++) {
        for (uint32_t target = 0; target < model.blocks; target++)
            model.targets[node] |= g_rand_double(random) < density ? bit(target) : 0;
        if (g_rand_int_range(random, 0, 4) == 0)
            model.weak_targets[node] = bit(g_rand_int_range(random, 0, (int)model.blocks));
        if (node >= model.blocks) {
            *(node < first_stack ? &model.globals : &model.stacks) |= bit(node);
            continue;
        }
        model.sizes[node] = g_rand_int_range(random, 1, 1000);
        model.sites[node] = node + 1;
    }
    return model;
}

static uint64_t reach(const struct model *model, uint64_t from, uint32_t without)
{
    uint64_t found = from & ~bit(without);
    for (uint64_t before = 0; before != found;) {
        before = found;
        for (uint32_t node = 0; node < model->nodes; node++)
            found |= found & bit(node) ? model->targets[node] & ~bit(without) : 0;
    }
    return found;
}

static uint64_t size_of(const struct model *model, uint64_t set)
{
    uint64_t size = 0;
    for (uint32_t block = 0; block < model->blocks; block++)
        size += set & bit(block) ? model->sizes[block] : 0;
    return size;
}

/* What would be lost without the node, to the first kind of root that reaches it. */
static uint64_t retained_by(const struct model *model, uint32_t node)
{
    uint64_t by_globals = reach(model, model->globals, NOTHING);
    if (by_globals & bit(node))
        return size_of(model, by_globals & ~reach(model, model->globals, node));
    return size_of(model, reach(model, model->stacks, NOTHING) & ~by_globals &
                              ~reach(model, model->stacks, node));
}

static uint32_t *shuffled(uint32_t count, GRand *random)
{
    uint32_t *order = g_new0(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = g_rand_int_range(random, 0, (int)i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    return order;
}

static struct amount judge(struct graph *graph, struct profile *profile)
{
    profile_init(profile);
    struct amount reachable = classify_blocks(graph, profile);
    graph_deinit(graph);
    return reachable;
}

static void renumber_at_random(struct graph *graph, GRand *random)
{
    g_autofree uint32_t *order = shuffled(graph->block_count, random);
    renumber_blocks(graph, order);
}

/* With `random`, the blocks are renumbered first. */
static struct amount judge_model(const struct model *original, GRand *random,
                                 struct profile *profile)
{
    struct model copy = *original, *model = &copy;
    struct graph graph;
    graph_init(&graph, model->blocks, model->sizes, model->sites);
    for (uint32_t node = 0; node < model->nodes; node++) {
        for (uint32_t i = 0; i < model->blocks; i++)
            if (model->targets[node] & bit((i + node) % model->blocks))
                graph_add_edge(&graph, (i + node) % model->blocks);
        if (model->weak_targets[node])
            graph_add_weak_edge(
                &graph, (struct weak_edge){node < model->blocks ? node : WEAK_EDGE_ROOT,
                                           __builtin_ctzll(model->weak_targets[node]), true});
        enum holder_kind kind = model->globals & bit(node) ? HOLDER_GLOBAL : HOLDER_STACK;
        if (node < model->blocks)
            graph_end_block(&graph);
        else
            graph_end_root(&graph, (struct holder){.kind = kind, .line = node});
    }
    if (random)
        renumber_at_random(&graph, random);
    return judge(&graph, profile);
}

static void check_leaks(const struct model *model, const struct profile *profile, uint64_t reached)
{
    uint64_t leaked = 0, direct = 0;
    for (uint32_t i = 1; i < profile->leaks->len; i++) {
        const struct leak *leak = profile_leak(profile, i);
        uint32_t block = leak->site.index - 1;
        assert_false(leaked & bit(block));
        assert_int_equal(leak->amount.bytes, model->sizes[block]);
        leaked |= bit(block);
        if (leak->through.index)
            assert_true(reach(model, bit(leak->through.index - 1), NOTHING) & bit(block));
        else
            direct |= bit(block);
    }
    assert_int_equal(leaked, (bit(model->blocks) - 1) & ~reached);
    /* The direct ones lead to all the rest, and none of them could be spared. */
    assert_int_equal(reach(model, direct, NOTHING) & leaked, leaked);
    for (uint32_t block = 0; block < model->blocks; block++)
        assert_false(direct & bit(block) & reach(model, direct & ~bit(block), NOTHING));
}

/* Returns all that is held, surely or possibly. */
static uint64_t check_possible_holds(const struct model *model, const struct profile *profile,
                                     uint64_t reached)
{
    struct model lenient = *model;
    for (uint32_t node = 0; node < model->nodes; node++)
        lenient.targets[node] |= model->weak_targets[node];
    uint64_t held = reach(&lenient, reached, NOTHING), tagged = 0, listed = 0;
    for (uint32_t node = 0; node < model->nodes; node++)
        tagged |= held & bit(node) ? model->weak_targets[node] : 0;
    for (uint32_t i = 1; i < profile->possible_holds->len; i++) {
        const struct possible_hold *hold = profile_possible_hold(profile, i);
        uint32_t block = hold->site.index - 1;
        assert_int_equal(hold->amount.bytes, model->sizes[block]);
        assert_int_equal(hold->reason, tagged & bit(block) ? POSSIBLY_TAGGED : POSSIBLY_INDIRECT);
        listed |= bit(block);
    }
    assert_int_equal(listed, held & ~reached);
    return held;
}

static void check_holders(const struct model *model, const struct profile *profile,
                          uint64_t reached)
{
    uint64_t held = 0, under_roots = 0;
    for (uint32_t i = 1; i < profile->holders->len; i++) {
        const struct holder *holder = profile_holder(profile, i);
        uint32_t node = holder->parent ? holder->site.index - 1 : holder->line;
        assert_true(holder->parent < i);
        held += holder->own.bytes;
        under_roots += holder->parent ? 0 : holder->retained.bytes;
        if (!holder->shared)
            assert_int_equal(holder->retained.bytes, retained_by(model, node));
    }
    assert_int_equal(held, size_of(model, reached));
    assert_int_equal(under_roots, held);
}

static void leaks_and_retained_sizes_match_their_definitions(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct model model = random_model(random);
        uint64_t reached = reach(&model, model.globals | model.stacks, NOTHING);
        struct profile profile;
        assert_int_equal(judge_model(&model, seed % 2 ? random : NULL, &profile).bytes,
                         size_of(&model, reached));
        check_leaks(&model, &profile, check_possible_holds(&model, &profile, reached));
        check_holders(&model, &profile, reached);
        profile_deinit(&profile);
    }
}

static void make_ring(struct graph *graph, GRand *random, bool is_held)
{
    uint32_t links = graph->block_count;
    g_autofree uint32_t *order = shuffled(links, random), *places = g_new0(uint32_t, links);
    for (uint32_t place = 0; place < links; place++)
        places[order[place]] = place;
    for (uint32_t link = 0; link < links; link++) {
        graph->sizes[link] = link + 1;
        graph->sites[link] = 1;
        graph_add_edge(graph, order[(places[link] + 1) % links]);
        graph_add_edge(graph, order[(places[link] + links - 1) % links]);
        graph_end_block(graph);
    }
    if (is_held)
        graph_add_edge(graph, 0);
    graph_end_root(graph, (struct holder){.kind = HOLDER_GLOBAL});
}

/* It is too large and scattered for the cache, so it is renumbered on the way. */
static void a_long_ring_is_one_step_or_one_leak(G_GNUC_UNUSED void **state)
{
    enum { LINKS = 1000000 };
    const uint64_t bytes = (uint64_t)LINKS * (LINKS + 1) / 2;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint64_t *sizes = g_new(uint64_t, LINKS);
    g_autofree uint32_t *sites = g_new(uint32_t, LINKS);
    for (int is_held = 0; is_held < 2; is_held++) {
        struct graph graph;
        graph_init(&graph, LINKS, sizes, sites);
        make_ring(&graph, random, is_held);
        struct profile profile;
        assert_int_equal(judge(&graph, &profile).bytes, is_held ? bytes : 0);
        assert_int_not_equal(sizes[1], 2);
        if (is_held) {
            assert_int_equal(profile_holder(&profile, 2)->own.blocks, LINKS);
        } else {
            assert_int_equal(profile_leak(&profile, 1)->amount.bytes, 1);
            assert_int_equal(profile_leak(&profile, 2)->amount.bytes, bytes - 1);
        }
        profile_deinit(&profile);
    }
}

static void a_tour_has_each_block_once(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        /* The larger ones are shared among threads. */
        int blocks = g_rand_int_range(random, 1, seed % 10 ? 5000 : 200000);
        struct graph graph;
        graph_init(&graph, blocks, NULL, NULL);
        for (int node = 0; node < blocks + 3; node++) {
            for (int edges = g_rand_int_range(random, 0, node % 100 ? 3 : 300); edges > 0; edges--)
                graph_add_edge(&graph, g_rand_int_range(random, 0, blocks));
            graph_end_block(&graph);
        }
        g_autofree uint32_t *order = locality_order_find(&graph);
        g_autofree bool *is_listed = g_new0(bool, blocks);
        for (int i = 0; i < blocks; i++) {
            assert_in_range(order[i], 0, blocks - 1);
            assert_false(is_listed[order[i]]);
            is_listed[order[i]] = true;
        }
        graph_deinit(&graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_and_retained_sizes_match_their_definitions),
        cmocka_unit_test(a_long_ring_is_one_step_or_one_leak),
        cmocka_unit_test(a_tour_has_each_block_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

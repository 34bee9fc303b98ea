/* Which loops of lost blocks are called cycles, and the names on holders' paths. */
#include "base/cleanup.h"
#include "scan/graph/classify.h"
#include "scan/types/block_types.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { BLOCKS = 8, LONG = 200000, RING_SITES = 100, MOST = 12, ROUNDS = 3000 };

/* `edges` are words such as "a>b": an unknown pointer from block a to block b. "=" owns, "-" is
 * plain and "~" is weak. Each block has a site of its own, but f shares a's. `expected` has the
 * loops' blocks, in capitals if they are doubtful. */
static void assert_loops(const char *edges, const char *expected)
{
    static const char signs[] = {
        [GRIP_UNKNOWN] = '>', [GRIP_OWNS] = '=', [GRIP_PLAIN] = '-', [GRIP_WEAK] = '~', '\0'};
    uint64_t sizes[BLOCKS];
    uint32_t sites[BLOCKS];
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(block_types_deinit) struct block_types types = {0};
    CLEANUP(graph_deinit) struct graph graph = {0};
    profile_init(&profile);
    block_types_init(&types, BLOCKS, &profile);
    graph_init(&graph, BLOCKS, sizes, sites);
    graph.types = &types;
    types.pointer_limit = 100;
    g_auto(GStrv) words = g_strsplit(edges, " ", 0);
    for (uint32_t block = 0; block < BLOCKS; block++) {
        sizes[block] = 16;
        sites[block] = block == 'f' - 'a' ? 1 : block + 1;
        for (char **word = words; *word; word++) {
            if ((*word)[0] != 'a' + (int)block)
                continue;
            graph_add_edge(&graph, (*word)[2] - 'a');
            block_types_add_grip(&types, block, (*word)[2] - 'a', 0,
                                 strchr(signs, (*word)[1]) - signs);
        }
        graph_end_block(&graph);
    }
    classify_blocks(&graph, &profile);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 1; i < profile.loop_steps->len; i++) {
        const struct loop_step *step = profile_loop_step(&profile, i);
        g_string_append_c(found, (char)((step->is_doubtful ? 'A' : 'a') + step->site.index - 1));
    }
    assert_string_equal(found->str, expected);
}

static void the_shortest_loop_of_a_direct_leak_is_found(G_GNUC_UNUSED void **state)
{
    assert_loops("a>b b>a", "ab");
    assert_loops("a>b b>c c>d d>e e>a b>g g>a", "abg");
    assert_loops("a>b b>c c>d d>b", "");
    assert_loops("a-b b-c c-a", "abc");
}

static void unknown_links_back_make_a_doubtful_cycle(G_GNUC_UNUSED void **state)
{
    assert_loops("a>b b>a b>c c>b", "AB");
    assert_loops("a>b b>a b>c c>b c>a a>c", "AB");
    assert_loops("a>b a>c b>a c>a b>c", "AB");
}

static void known_links_back_make_no_cycle(G_GNUC_UNUSED void **state)
{
    assert_loops("a-b b-a", "");
    assert_loops("a=b b-a", "");
    assert_loops("a=b b=c c~a", "");
    assert_loops("a=b b=c c-a", "");
}

static void links_back_do_not_bury_the_owning_loop(G_GNUC_UNUSED void **state)
{
    assert_loops("a>b b>a a>c c>d d>a a>e e>a", "acd");
    assert_loops("a=b b-a a=c c=a", "ac");
    assert_loops("a=b a=c b=a c=a", "ab");
    assert_loops("a-b b=a b=c c=b", "bc");
    assert_loops("a-b b=c c=b a=d d-a", "");
}

static void a_sure_loop_of_a_site_beats_a_doubtful_one(G_GNUC_UNUSED void **state)
{
    assert_loops("a>b b>a f>g g>f g>h h>g", "ab");
    assert_loops("a>b b>a b>c c>b f>g g>f", "ag");
}

/* Warshall's closure. */
static void close_paths(bool leads[MOST][MOST])
{
    for (int via = 0; via < MOST; via++)
        for (int from = 0; from < MOST; from++)
            for (int to = 0; to < MOST; to++)
                leads[from][to] |= leads[from][via] && leads[via][to];
}

/* The last block is held by a root. Each has a site of its own, and no pointer is known. */
static void check_random_graph(GRand *random, unsigned *loops)
{
    uint64_t sizes[MOST] = {0};
    uint32_t sites[MOST];
    bool points[MOST][MOST] = {0}, leads[MOST][MOST], has_loop[MOST] = {0};
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(graph_deinit) struct graph graph = {0};
    profile_init(&profile);
    graph_init(&graph, MOST, sizes, sites);
    double density = g_rand_double_range(random, 0.03, 0.25);
    for (uint32_t from = 0; from < MOST; from++) {
        sites[from] = from + 1;
        for (uint32_t to = 0; to < MOST; to++)
            if ((points[from][to] = from != to && g_rand_double(random) < density))
                graph_add_edge(&graph, to);
        graph_end_block(&graph);
    }
    graph_add_edge(&graph, MOST - 1);
    graph_end_root(&graph, (struct holder){.kind = HOLDER_GLOBAL});
    classify_blocks(&graph, &profile);

    for (uint32_t i = 1, end = profile.loop_steps->len; i < end; i++) {
        const struct loop_step *step = profile_loop_step(&profile, i);
        uint32_t first = step->loop.index - 1, next = first;
        if (i + 1 < end && step[1].loop.index == step->loop.index)
            next = step[1].site.index - 1;
        assert_true(points[step->site.index - 1][next]);
        assert_int_equal(step->site.index - 1 == first, !has_loop[first]);
        has_loop[first] = true;
    }
    memcpy(leads, points, sizeof leads);
    close_paths(leads);
    for (int block = 0; block < MOST; block++) {
        bool heads_cycle = leads[block][block] && block != MOST - 1 && !leads[MOST - 1][block];
        for (int other = 0; other < MOST; other++)
            if (leads[other][block] && (other < block || !leads[block][other]))
                heads_cycle = false;
        assert_int_equal(has_loop[block], heads_cycle);
        *loops += heads_cycle;
    }
}

static void a_direct_leak_has_a_loop_exactly_if_it_leads_to_itself(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(26);
    unsigned loops = 0;
    for (int round = 0; round < ROUNDS; round++)
        check_random_graph(random, &loops);
    assert_true(loops > ROUNDS / 20);
}

static void a_long_ring_is_a_step_for_each_site(G_GNUC_UNUSED void **state)
{
    g_autofree uint64_t *sizes = g_new0(uint64_t, LONG);
    g_autofree uint32_t *sites = g_new(uint32_t, LONG);
    for (int both_ways = 0; both_ways < 2; both_ways++) {
        CLEANUP(profile_deinit) struct profile profile = {0};
        CLEANUP(graph_deinit) struct graph graph = {0};
        profile_init(&profile);
        graph_init(&graph, LONG, sizes, sites);
        for (uint32_t block = 0; block < LONG; block++) {
            sites[block] = 1 + block / (LONG / RING_SITES);
            graph_add_edge(&graph, (block + 1) % LONG);
            if (both_ways)
                graph_add_edge(&graph, (block + LONG - 1) % LONG);
            graph_end_block(&graph);
        }
        classify_blocks(&graph, &profile);
        assert_int_equal(profile.loop_steps->len - 1, both_ways ? 1 : RING_SITES);
    }
}

static void cycles_that_are_alike_have_one_site_wherever_they_lie(G_GNUC_UNUSED void **state)
{
    uint64_t sizes[] = {8, 8, 8, 8, 8, 8, 8, 8, 8};
    uint32_t sites[] = {1, 2, 3, 2, 3, 1, 3, 1, 2};
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(graph_deinit) struct graph graph = {0};
    profile_init(&profile);
    graph_init(&graph, 9, sizes, sites);
    for (uint32_t block = 0; block < 9; block++) {
        graph_add_edge(&graph, block % 3 == 2 ? block - 2 : block + 1);
        graph_end_block(&graph);
    }
    classify_blocks(&graph, &profile);
    assert_int_equal(profile.leaks->len - 1, 3);
    for (uint32_t i = 1; i < profile.leaks->len; i++) {
        const struct leak *leak = profile_leak(&profile, i);
        assert_int_equal(leak->through.index, leak->site.index == 1 ? 0 : 1);
        assert_int_equal(leak->amount.blocks, 3);
    }
}

/* A global leads to block 0, and that by two members to 1 and 2, which both lead to 3 and 4. */
static void a_holder_has_the_type_and_member_of_most_of_its_bytes(G_GNUC_UNUSED void **state)
{
    uint64_t sizes[] = {500, 400, 300, 100, 100};
    uint32_t sites[] = {1, 2, 3, 4, 4};
    static const char *const names[] = {"Server", "Table", NULL, "Order", "Quote"};
    CLEANUP(profile_deinit) struct profile profile = {0};
    CLEANUP(block_types_deinit) struct block_types types = {0};
    CLEANUP(graph_deinit) struct graph graph = {0};
    profile_init(&profile);
    block_types_init(&types, 5, &profile);
    graph_init(&graph, 5, sizes, sites);
    graph.types = &types;
    for (uint32_t block = 0; block < 5; block++) {
        types.labels[block].type = block_types_intern(&types, names[block]);
        for (uint32_t i = 1; block < 3 && i <= 2; i++)
            graph_add_edge(&graph, block ? 2 + i : i);
        graph_end_block(&graph);
    }
    graph_add_edge(&graph, 0);
    graph_end_root(&graph, (struct holder){.kind = HOLDER_GLOBAL});
    block_types_add_grip(&types, 5, 0, block_types_intern(&types, "main"), GRIP_OWNS);
    block_types_add_grip(&types, 0, 1, block_types_intern(&types, "cache"), GRIP_OWNS);
    classify_blocks(&graph, &profile);

    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 2; i < profile.holders->len; i++)
        g_string_append_printf(found, "%s:%s ", profile_holder(&profile, i)->member ?: "",
                               profile_holder(&profile, i)->type ?: "");
    assert_string_equal(found->str, "main:Server cache:Table : cache: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shortest_loop_of_a_direct_leak_is_found),
        cmocka_unit_test(unknown_links_back_make_a_doubtful_cycle),
        cmocka_unit_test(known_links_back_make_no_cycle),
        cmocka_unit_test(a_sure_loop_of_a_site_beats_a_doubtful_one),
        cmocka_unit_test(a_direct_leak_has_a_loop_exactly_if_it_leads_to_itself),
        cmocka_unit_test(links_back_do_not_bury_the_owning_loop),
        cmocka_unit_test(a_long_ring_is_a_step_for_each_site),
        cmocka_unit_test(cycles_that_are_alike_have_one_site_wherever_they_lie),
        cmocka_unit_test(a_holder_has_the_type_and_member_of_most_of_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

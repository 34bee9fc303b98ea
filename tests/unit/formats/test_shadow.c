/* The recorder's shadow and the tool's reader of it, against a plain list of random blocks. */
#include "base/cleanup.h"
#include "formats/ledger/shadow_reader.h"
#include "recorder/accounting/shadow.h"
#include "recorder/support/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum { BLOCKS = 3000, SEEDS = 4, SITE_BASE = 3 };

struct known {
    uint64_t start;
    struct shadow_block block; /* Without flags once it is freed. */
};

void *memory_create_once(void *_Atomic *pointer, size_t size)
{
    if (!*pointer)
        *pointer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *pointer;
}

void memory_prefault(G_GNUC_UNUSED void *memory, G_GNUC_UNUSED size_t size)
{
}

/* Mostly beside a limit. */
static uint64_t near_one_of(GRand *random, const uint64_t *limits, int count)
{
    uint64_t limit = limits[g_rand_int_range(random, 0, count)];
    return g_rand_boolean(random) ? limit - g_rand_int_range(random, 0, 3)
                                  : (uint64_t)(g_rand_double(random) * (double)limit);
}

static struct shadow_block draw_block(GRand *random)
{
    static const uint64_t sizes[] = {26, 26, 26, 33, 100, SHADOW_LARGE + 1, SHADOW_LARGE + 1, 5000};
    static const uint64_t rare_sizes[] = {SHADOW_LEAF_SPAN, (UINT64_C(1) << 32) + 1,
                                          UINT64_C(1) << 38};
    static const uint64_t sites[] = {100, SHADOW_PLAIN_SITES / 2 + 1, SHADOW_PLAIN_SITES + 1,
                                     SHADOW_MAX_SITE};
    bool is_rare = !g_rand_int_range(random, 0, 400), is_plain = g_rand_boolean(random);
    return (struct shadow_block){
        is_rare ? near_one_of(random, rare_sizes, G_N_ELEMENTS(rare_sizes))
                : near_one_of(random, sizes, G_N_ELEMENTS(sizes)),
        near_one_of(random, sites, G_N_ELEMENTS(sites)),
        SHADOW_LIVE | (is_plain ? 0 : g_rand_int_range(random, 0, 2 * SHADOW_IGNORED))};
}

/* As the hooks do. */
static void put(const struct known *known)
{
    const void *block = (const void *)known->start;
    struct shadow_block replaced, wanted = known->block;
    struct shadow_leaf *leaf = shadow_plain_leaf(block, wanted.size);
    if (leaf && wanted.flags == SHADOW_LIVE && wanted.size <= UINT32_MAX &&
        wanted.site < SHADOW_PLAIN_SITES) {
        assert_non_null(
            shadow_put_plain(leaf, block, wanted.size, shadow_head_of_site(wanted.site)));
        return;
    }
    assert_true(shadow_put(block, wanted, &replaced));
    assert_int_equal(replaced.flags, 0);
}

static void fill(struct known *blocks, GRand *random, bool is_packed)
{
    uint64_t start = (UINT64_C(1) << SHADOW_BRANCH_SHIFT) - 100000;
    for (struct known *known = blocks; known < blocks + BLOCKS; known++) {
        *known = (struct known){start, draw_block(random)};
        put(known);
        uint64_t size = known->block.size;
        start += is_packed ? MAX(8, (size + 7) & -8) : MAX(32, (size + 8 + 15) & -16);
    }
}

static void assert_block_equal(struct shadow_block found, struct shadow_block expected)
{
    assert_int_equal(found.flags, expected.flags);
    assert_int_equal(found.site, expected.site);
    assert_int_equal(found.size, expected.size);
}

static void look_up_and_free_half(struct known *blocks, GRand *random)
{
    for (struct known *known = blocks; known < blocks + BLOCKS; known++) {
        const char *block = (const char *)known->start;
        struct shadow_block expected = known->block;
        assert_block_equal(shadow_peek(block), expected);
        if (expected.size && expected.size <= SHADOW_LEAF_SPAN)
            assert_int_equal(shadow_enclosing(block + expected.size - 1), known->start);
        for (uint64_t offset = 1; offset < MIN(expected.size, 40); offset++)
            assert_null(shadow_find_plain(block + offset).slot);
        struct shadow_plain plain = shadow_find_plain(block);
        if (plain.slot)
            assert_block_equal((struct shadow_block){plain.size, plain.site, SHADOW_LIVE},
                               expected);
        if (g_rand_boolean(random))
            continue;
        uint32_t pc = g_rand_int(random) & SHADOW_MARK_CALLER_MASK;
        assert_block_equal(shadow_release(block, pc), expected);
        known->block = (struct shadow_block){0};
        assert_block_equal(shadow_peek(block), known->block);
        struct shadow_marks marks = shadow_marks_at(block);
        uint32_t mark = expected.size < shadow.fine_below ? marks.fine
                        : expected.size < SHADOW_LARGE    ? marks.small
                                                          : marks.large;
        assert_int_equal(shadow_mark_caller(mark, block), pc);
    }
}

static void take_blocks(void *listed, const struct live_block *blocks, size_t count)
{
    g_array_append_vals(listed, blocks, (guint)count);
}

static void assert_listed(struct shadow_reader *reader, const struct known *blocks,
                          struct span span)
{
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(struct live_block));
    shadow_reader_list(reader, span, take_blocks, listed);
    guint count = 0;
    for (const struct known *known = blocks; known < blocks + BLOCKS; known++) {
        if (!known->block.flags || !span_holds(span, known->start))
            continue;
        assert_true(count < listed->len);
        struct live_block found = g_array_index(listed, struct live_block, count++);
        assert_int_equal(found.start, known->start);
        assert_int_equal(found.size, known->block.size);
        assert_int_equal(found.site, MAX(known->block.site, SITE_BASE) - SITE_BASE);
        assert_int_equal(found.is_ignored, !!(known->block.flags & SHADOW_IGNORED));
    }
    assert_int_equal(listed->len, count);
}

static bool count_block(uintptr_t start, struct shadow_block block, void *count)
{
    assert_block_equal(block, shadow_peek((const void *)start));
    return ++*(size_t *)count;
}

static void check(const struct address_space *space, uint32_t seed, bool is_packed)
{
    static struct known blocks[BLOCKS];
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    shadow_reset(false, false);
    fill(blocks, random, is_packed);
    look_up_and_free_half(blocks, random);

    struct shadow_reader *reader =
        shadow_reader_create(space, (uintptr_t)shadow.branches, SITE_BASE);
    assert_listed(reader, blocks, (struct span){0, blocks[BLOCKS - 1].start + 1});
    for (int i = 0; i < 20; i++) {
        const struct known *first = &blocks[g_rand_int_range(random, 0, BLOCKS - 200)];
        assert_listed(reader, blocks, (struct span){first->start + i % 2, first[i * 10].start + 1});
    }
    size_t live = 0, counted = 0, visited = 0;
    for (size_t i = 0; i < BLOCKS; i++)
        live += blocks[i].block.flags != 0;
    g_autoptr(GArray) leaves = shadow_reader_leaves(reader);
    for (guint i = 0; i < leaves->len; i++)
        counted += shadow_reader_count(reader, g_array_index(leaves, struct span, i));
    shadow_reader_destroy(reader);
    assert_int_equal(counted, live);
    if (seed == 0) {
        assert_true(shadow_visit(count_block, &visited));
        assert_int_equal(visited, live);
    }
}

static void blocks_come_back_as_they_were_entered(G_GNUC_UNUSED void **state)
{
    struct error error;
    CLEANUP(address_space_close) struct address_space space = {0};
    assert_true(address_space_open(&space, (uint32_t)getpid(), &error));
    shadow_init();
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        bool is_packed = seed >= SEEDS / 2;
        if (is_packed)
            shadow_enable_fine_planes();
        check(&space, seed, is_packed);
    }
}

static void a_search_for_an_enclosing_block_ends_at_a_small_one(G_GNUC_UNUSED void **state)
{
    const char *lower = (const char *)(UINT64_C(1) << 46), *upper = lower + SHADOW_LEAF_SPAN;
    struct shadow_block replaced, small = {.size = 100, .flags = SHADOW_LIVE};
    assert_true(shadow_put(lower, small, &replaced) && shadow_put(upper, small, &replaced));
    /* Going further would fault. */
    assert_int_equal(mprotect(shadow_coarse_leaf(lower), sizeof(struct shadow_leaf), PROT_NONE), 0);
    assert_int_equal(shadow_enclosing(upper + SHADOW_LEAF_SPAN / 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_come_back_as_they_were_entered),
        cmocka_unit_test(a_search_for_an_enclosing_block_ends_at_a_small_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

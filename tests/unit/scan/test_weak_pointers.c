/* The search for tagged and unaligned pointers, against a look at every offset and every block. */
#include "scan/roots/weak_pointers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { HEAPS = 3, BLOCKS = 12, MOST_BYTES = 700, SEEDS = 4000 };

#define LOW_END (UINT64_C(1) << 32)

/* With and without PIE, across multiples of 4 GiB, and with AArch64's 48 bits. */
static const uint64_t layouts[][HEAPS] = {
    {0x55d012345000, 0x7f1200001000, 0x7f13ffffe000}, {0x405000, 0x1ff0000, 0x7f1234567000},
    {0x1000000, 0xffffc000, 0x20000000000},           {0x600000, 0x700000, 0x800000},
    {0xaaaac0001000, 0xffff80000000, 0xffff90000000}, {0x5500001000, 0x5500100000, 0x5500200000},
};

static void make_blocks(struct block_table *table, const uint64_t *heaps, GRand *random)
{
    block_table_init(table, BLOCKS);
    for (uint64_t address = 0; table->count < BLOCKS; table->count++) {
        if (table->count % (BLOCKS / HEAPS) == 0)
            address = heaps[table->count / (BLOCKS / HEAPS)];
        table->starts[table->count] = address;
        table->sizes[table->count] = (uint64_t)g_rand_int_range(random, 9, 9000);
        address += (table->sizes[table->count] + 15) / 16 * 16;
    }
    block_table_index(table);
}

static uint32_t block_at(const struct block_table *table, uint64_t address, uint64_t reach)
{
    for (uint32_t block = 0; block < table->count; block++)
        if (address - table->starts[block] <
            MIN(table->sizes[block], address < LOW_END ? 1 : reach))
            return block;
    return NO_BLOCK;
}

static uint32_t target_at(const struct block_table *table, const uint8_t *bytes, size_t offset)
{
    uint64_t value, tag = UINT64_C(1) << (table->starts[BLOCKS - 1] >> 47 ? 48 : 47);
    memcpy(&value, bytes + offset, sizeof value);
    if (offset % 8 == 0)
        return value >= tag ? block_at(table, value % tag, 4096) : NO_BLOCK;
    bool is_shifted_integer = value % (UINT64_C(1) << 8 * (4 - offset % 4)) == 0;
    return value < LOW_END && is_shifted_integer ? NO_BLOCK : block_at(table, value, UINT64_MAX);
}

static void plant_pointers(uint8_t *bytes, const struct block_table *table, GRand *random)
{
    for (int i = 0; i < 40; i++) {
        int block = g_rand_int_range(random, 0, BLOCKS);
        uint64_t value = table->starts[block];
        if (g_rand_boolean(random))
            value += (uint64_t)g_rand_int_range(random, 0, (int)table->sizes[block] + 20);
        if (g_rand_boolean(random))
            value |= UINT64_C(1) << g_rand_int_range(random, 47, 64);
        int offset = g_rand_int_range(random, 0, MOST_BYTES);
        memcpy(bytes + (g_rand_boolean(random) ? offset : offset / 8 * 8), &value, sizeof value);
    }
}

static void exactly_the_weak_pointers_are_found(G_GNUC_UNUSED void **state)
{
    size_t all = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct block_table table;
        make_blocks(&table, layouts[seed % G_N_ELEMENTS(layouts)], random);
        uint8_t bytes[MOST_BYTES + WEAK_POINTERS_SLACK] = {0};
        plant_pointers(bytes, &table, random);
        size_t size = (size_t)g_rand_int_range(random, 0, MOST_BYTES + 1);
        bool is_root = g_rand_boolean(random);

        struct weak_filter filter;
        weak_filter_init(&filter, &table);
        struct graph graph;
        graph_init(&graph, 0, NULL, NULL);
        uint64_t start = table.starts[0];
        weak_pointers_link(&filter, &graph, bytes, (struct span){start, start + size}, is_root);

        /* By source, with the roots last; by target; and by whether it is tagged. */
        int found[BLOCKS + 1][BLOCKS][2] = {0}, expected[BLOCKS + 1][BLOCKS][2] = {0};
        for (guint i = 0; i < graph.weak_edges->len; i++, all++) {
            struct weak_edge edge = g_array_index(graph.weak_edges, struct weak_edge, i);
            found[MIN(edge.from, BLOCKS)][edge.to][edge.is_tagged]++;
        }
        for (size_t offset = 0; offset + 8 <= size; offset++) {
            uint32_t to = target_at(&table, bytes, offset);
            for (uint32_t from = 0; to != NO_BLOCK && from <= BLOCKS; from++)
                expected[from][to][offset % 8 == 0] +=
                    from == BLOCKS
                        ? is_root
                        : !is_root && from != to && start + offset >= table.starts[from] &&
                              start + offset + 8 <= table.starts[from] + table.sizes[from];
        }
        assert_memory_equal(found, expected, sizeof found);
        graph_deinit(&graph);
        block_table_deinit(&table);
    }
    assert_true(all > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(exactly_the_weak_pointers_are_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Random heaps, laid out as an allocator would, against a count of each byte in each slab. */
#include "base/cleanup.h"
#include "supervisor/resident/page_shares.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

enum { PAGE = 4096, PAGES = 256, SITES = 5, SEEDS = 40 };

#define BASE UINT64_C(0x7f1234567000)

struct heap {
    GRand *random;
    enum presence pages[PAGES];
    GArray *blocks;
    bool taken[PAGES * PAGE]; /* By a live block, its header or its padding. */
    uint32_t holders[PAGES][SITES];
    uint32_t slab_pages[PAGES]; /* Of the slab that starts there. */
    uint64_t untouched[SITES];
    uint32_t site; /* Of the last block. Neighbours are often alike. */
};

static struct presence_run run_at(void *context, uint64_t address)
{
    const struct heap *heap = context;
    assert_in_range(address, BASE, BASE + PAGES * PAGE - 1);
    return (struct presence_run){heap->pages[(address - BASE) / PAGE], (address | (PAGE - 1)) + 1};
}

static uint32_t pick(struct heap *heap, uint32_t count)
{
    return (uint32_t)g_rand_int_range(heap->random, 0, (int)count);
}

/* The slot holds the block, which starts `header` into it. Returns its site. */
static uint32_t place(struct heap *heap, uint32_t slot, uint32_t room, uint32_t header,
                      uint32_t size)
{
    heap->site = pick(heap, 3) ? heap->site : pick(heap, SITES);
    struct live_block block = {BASE + slot + header, size, .site = heap->site};
    g_array_append_val(heap->blocks, block);
    memset(heap->taken + slot, true, room);
    for (uint32_t at = slot + header; at < slot + header + size; at++)
        heap->untouched[block.site] += heap->pages[at / PAGE] == PRESENCE_UNTOUCHED;
    return block.site;
}

static void lay_out_glibc(struct heap *heap, uint32_t one_in)
{
    for (uint32_t page = 0; page < PAGES; page++)
        heap->slab_pages[page] = 1;
    for (uint32_t at = 8, size = 0, room; at < (PAGES - 8) * PAGE; at += room) {
        size = size < PAGE && pick(heap, 3) ? size : pick(heap, pick(heap, 40) ? 300 : 7 * PAGE);
        room = MAX(32, (size + 23) / 16 * 16);
        if (pick(heap, one_in))
            continue;
        uint32_t site = place(heap, at, room, 8, size);
        for (uint32_t page = at / PAGE; page * PAGE < at + room; page++)
            heap->holders[page][site]++;
    }
}

static void lay_out_jemalloc(struct heap *heap, uint32_t one_in)
{
    /* A class, the one below it, and the pages of its slabs. */
    static const uint32_t classes[][3] = {{8, 0, 1},       {32, 16, 1},     {48, 32, 3},
                                          {80, 64, 5},     {448, 384, 7},   {1024, 896, 1},
                                          {3072, 2560, 3}, {10240, 8192, 5}};
    for (uint32_t page = 0; page < PAGES; page++)
        heap->slab_pages[page] = 1;
    for (uint32_t page = 0; page < PAGES - 8; page += heap->slab_pages[page]) {
        const uint32_t *class = classes[pick(heap, G_N_ELEMENTS(classes))];
        heap->slab_pages[page] = class[2];
        for (uint32_t at = page * PAGE; at < (page + class[2]) * PAGE; at += class[0])
            if (!pick(heap, one_in))
                heap->holders[page][place(heap, at, class[0], 0,
                                          class[0] - pick(heap, class[0] - class[1]))]++;
    }
}

struct expected {
    double pinned[SITES];
    uint64_t idle, slack;
};

static struct expected count_bytes(const struct heap *heap)
{
    struct expected expected = {0};
    for (uint32_t page = 0; page < PAGES; page += heap->slab_pages[page]) {
        uint32_t size = heap->slab_pages[page] * PAGE, unused = 0, holders = 0;
        for (uint32_t at = page * PAGE; at < page * PAGE + size; at++)
            unused += !heap->taken[at] && heap->pages[at / PAGE] == PRESENCE_RESIDENT;
        for (int site = 0; site < SITES; site++)
            holders += heap->holders[page][site];
        expected.idle += holders ? 0 : unused;
        for (int site = 0; holders && site < SITES; site++)
            expected.pinned[site] += (double)unused * heap->holders[page][site] / holders;
        /* A slab that is all but full pins nothing. Slivers and rounding make up the rest. */
        if (holders && unused)
            expected.slack += unused <= size / 32 + 48 ? unused : 48 + holders;
    }
    return expected;
}

static void check(enum heap_kind kind, uint32_t seed)
{
    g_autofree struct heap *heap = g_new0(struct heap, 1);
    g_autoptr(GRand) random = heap->random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) blocks = heap->blocks = g_array_new(FALSE, FALSE, sizeof(struct live_block));
    for (int page = 0; page < PAGES; page++)
        heap->pages[page] = pick(heap, 2) ? PRESENCE_RESIDENT : pick(heap, 3);
    uint32_t one_in = 1U << seed % 8;
    (kind == HEAP_KIND_GLIBC ? lay_out_glibc : lay_out_jemalloc)(heap, one_in);

    CLEANUP(page_shares_deinit) struct page_shares shares = {run_at, heap, .page_size = PAGE};
    page_shares_init(&shares);
    page_shares_begin_region(&shares, (struct heap_region){{BASE, BASE + PAGES * PAGE}, kind});
    for (guint done = 0, count; done < blocks->len; done += count) {
        count = 1 + pick(heap, blocks->len - done);
        page_shares_add(&shares, &g_array_index(blocks, struct live_block, done), count);
    }
    page_shares_end_region(&shares);

    struct expected expected = count_bytes(heap);
    struct waste found[SITES] = {0};
    found[0].pinned = shares.pinned;
    for (guint i = 0; i < shares.wastes->len; i++) {
        struct waste waste = g_array_index(shares.wastes, struct waste, i);
        assert_in_range(waste.site.index, 1, SITES - 1);
        found[waste.site.index] = waste;
        found[0].pinned -= waste.pinned;
    }
    assert_int_equal(shares.idle[kind], expected.idle);
    for (int site = 0; site < SITES; site++) {
        assert_int_equal(found[site].untouched, site ? heap->untouched[site] : 0);
        assert_true(ABS((double)found[site].pinned - expected.pinned[site]) <=
                    (double)expected.slack);
    }
    assert_true(one_in > 1 ? shares.pinned > 5 * expected.slack : shares.pinned < PAGE);
}

static void glibcs_blocks_share_their_pages(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        check(HEAP_KIND_GLIBC, seed);
}

static void jemallocs_blocks_share_their_slabs(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++)
        check(HEAP_KIND_JEMALLOC, seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(glibcs_blocks_share_their_pages),
                                       cmocka_unit_test(jemallocs_blocks_share_their_slabs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/cleanup.h"
#include "formats/folder/files.h"
#include "formats/folder/site_selector.h"
#include "support/mock_ledger.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SITES = 600, THREADS = 2, TICKS = 160, GROWER = 7, SPIKE_TICK = 3 };

/* A ledger that changes, and what the test knows to be in it. */
struct scene {
    struct mock_ledger *ledger;
    struct ledger_image *image;
    struct ledger_account *accounts[SITES][THREADS];
    uint64_t live[SITES], allocations[SITES];
    double effort[SITES];
    struct ledger_file file;
    struct meter meter;
    struct site_selector selector;
};

static void scene_init(struct scene *scene, struct mock_ledger *ledger)
{
    *scene = (struct scene){.ledger = ledger, .image = mock_image(ledger, 10, 1)};
    for (int site = 0; site < SITES; site++) {
        uint32_t id = mock_site(ledger, scene->image, 0, LEDGER_CALL_MALLOC);
        for (int thread = 0; thread < THREADS; thread++)
            scene->accounts[site][thread] = mock_account(ledger, scene->image, id);
    }
    ledger_file_init(&scene->file, folder_file_create(ledger->folder_fd, LEDGER_FILE_NAME));
    meter_init(&scene->meter);
    site_selector_init(&scene->selector, &scene->meter, 0);
}

static void scene_deinit(struct scene *scene)
{
    site_selector_deinit(&scene->selector);
    meter_deinit(&scene->meter);
    close(scene->file.fd);
    ledger_file_deinit(&scene->file);
}

/* One thread allocates, and the other frees. */
static void set_live(struct scene *scene, int site, uint64_t live, uint64_t blocks)
{
    struct ledger_account *maker = scene->accounts[site][0];
    uint64_t effort = maker->allocated.blocks + maker->allocated.bytes / 256;
    maker->allocated.blocks += blocks;
    maker->allocated.bytes += live;
    scene->accounts[site][1]->freed.bytes += scene->live[site];
    scene->live[site] = live;
    scene->allocations[site] += blocks;
    effort = maker->allocated.blocks + maker->allocated.bytes / 256 - effort;
    scene->effort[site] += (double)effort;
}

static void take_tick(struct scene *scene, struct timeline_tick *tick)
{
    struct mock_ledger *ledger = scene->ledger;
    assert_int_equal(pwrite(scene->file.fd, ledger->header, ledger->size, 0), ledger->size);
    struct image image;
    assert_true(ledger_file_image(&scene->file, mock_offset(ledger, scene->image), &image));
    meter_update(&scene->meter, &scene->file, &image);
    g_autoptr(GPtrArray) selectors = g_ptr_array_new();
    g_ptr_array_add(selectors, &scene->selector);
    *tick = (struct timeline_tick){0};
    site_selectors_add_samples(selectors, tick);
}

static void check_samples(const struct scene *scene, const struct timeline_tick *tick)
{
    bool sampled[SITES] = {0};
    for (uint64_t i = 0; i < tick->sample_count; i++) {
        uint32_t site = tick->samples[i].site - 1;
        assert_false(sampled[site]);
        assert_int_equal(tick->samples[i].score, scene->live[site]);
        sampled[site] = true;
    }
    uint64_t heap = 0, most_missed = 0, larger = 0;
    for (int site = 0; site < SITES; site++) {
        heap += scene->live[site];
        most_missed = MAX(most_missed, sampled[site] ? 0 : scene->live[site]);
    }
    for (int site = 0; site < SITES; site++)
        larger += sampled[site] && scene->live[site] >= most_missed;
    assert_true(!most_missed || larger >= TIMELINE_SAMPLES);
    assert_int_equal(scene->meter.total_live[LEDGER_HEAP], heap);
}

static void check_busiest(const struct scene *scene, const struct timeline_tick *tick)
{
    bool busy[SITES] = {0};
    double least = INFINITY;
    assert_int_equal(tick->busy_count, TIMELINE_BUSY);
    for (uint64_t i = 0; i < tick->busy_count; i++) {
        uint32_t site = tick->busy[i].site - 1;
        assert_int_equal(tick->busy[i].counts.allocations, scene->allocations[site]);
        busy[site] = true;
        least = MIN(least, scene->effort[site]);
    }
    for (int site = 0; site < SITES; site++)
        assert_true(busy[site] || scene->effort[site] <= least * 1.001 + 0.1);
}

static void ticks_that_look_only_at_changes_choose_as_a_full_look_would(void **state)
{
    struct scene scene;
    scene_init(&scene, *state);
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    struct timeline_tick tick;
    for (int i = 0; i < TICKS; i++) {
        for (int changes = i ? g_rand_int_range(random, 0, 20) : 100; changes > 0; changes--)
            set_live(&scene, g_rand_int_range(random, 0, SITES), g_rand_int_range(random, 0, 500),
                     g_rand_int_range(random, 1, 1000));
        take_tick(&scene, &tick);
        check_samples(&scene, &tick);
        check_busiest(&scene, &tick);
        for (int site = 0; site < SITES; site++)
            scene.effort[site] *= 23.0 / 24;
    }
    scene_deinit(&scene);
}

static void a_small_site_that_grows_now_and_then_is_sampled(void **state)
{
    struct scene scene;
    scene_init(&scene, *state);
    for (int site = 0; site < SITES; site++)
        set_live(&scene, site, site == GROWER ? 1 : 10000, 1);
    struct timeline_tick tick;
    for (int i = 1; i <= TICKS; i++) {
        if (i % SPIKE_TICK == 0)
            set_live(&scene, GROWER, i == SPIKE_TICK ? 5000 : i, 1);
        take_tick(&scene, &tick);
        if (i < 4 * SPIKE_TICK)
            continue;
        assert_int_equal(tick.sample_count, TIMELINE_SAMPLES + 1);
        assert_int_equal(tick.samples[TIMELINE_SAMPLES].site, GROWER + 1);
    }
    scene_deinit(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MOCK_LEDGER_TEST(ticks_that_look_only_at_changes_choose_as_a_full_look_would),
        MOCK_LEDGER_TEST(a_small_site_that_grows_now_and_then_is_sampled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

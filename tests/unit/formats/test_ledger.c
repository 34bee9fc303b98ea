#include "base/cleanup.h"
#include "base/clock.h"
#include "formats/folder/run_status.h"
#include "formats/folder/timeline.h"
#include "formats/heap/check.h"
#include "support/mock_ledger.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct ledger_account *add_block(struct mock_ledger *ledger, struct ledger_image *image,
                                        uint32_t stack, uint64_t bytes)
{
    struct ledger_account *account =
        mock_account(ledger, image, mock_site(ledger, image, stack, LEDGER_CALL_MALLOC));
    account->allocated = (struct ledger_amount){.blocks = 1, .bytes = bytes};
    image->peak[LEDGER_HEAP] += bytes;
    return account;
}

/* A process with one stack of `depth` frames, which holds 100 bytes. */
static struct ledger_image *add_process(struct mock_ledger *ledger, uint32_t pid, uint32_t depth)
{
    struct ledger_image *image = mock_image(ledger, pid, 1);
    uint32_t module = mock_module(ledger, image, "/bin/app"), stack = 0;
    for (uint32_t i = 1; i <= depth; i++)
        stack = mock_stack(ledger, image, stack, mock_frame(ledger, image, module, i));
    add_block(ledger, image, stack, 100);
    return image;
}

static const struct process *process_at(const struct mock_ledger *ledger, uint32_t index)
{
    return profile_process(&ledger->profile, (struct process_id){index});
}

static const struct site *site_at(const struct mock_ledger *ledger, uint32_t index)
{
    return profile_site(&ledger->profile, (struct site_id){index});
}

static const struct note *note_with(const struct mock_ledger *ledger, const char *words)
{
    for (uint32_t i = 1; i < ledger->profile.notes->len; i++)
        if (strstr(g_array_index(ledger->profile.notes, struct note, i).text, words))
            return &g_array_index(ledger->profile.notes, struct note, i);
    return NULL;
}

static void accounts_of_a_site_are_summed_across_threads(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = mock_image(ledger, 10, 1);
    image->peak[LEDGER_HEAP] = 1280;
    image->flags = LEDGER_IMAGE_THREADED;
    uint32_t site = mock_site(ledger, image, 0, LEDGER_CALL_CALLOC);
    mock_account(ledger, image, mock_site(ledger, image, 0, LEDGER_CALL_MALLOC));
    /* The producer was last touched before the peak, and the consumer after it. */
    *mock_account(ledger, image, site) =
        (struct ledger_account){.allocated = {1000, 10}, .at_peak = {100, 1}, .epoch = 100};
    *mock_account(ledger, image, site) =
        (struct ledger_account){.freed = {700, 7}, .at_peak = {-200, -2}, .epoch = 1280};
    assert_true(mock_read(ledger));

    assert_int_equal(ledger->profile.sites->len, 2);
    struct account expected = {10, 1000, 0, .live = 300, 3, .peak = 800, 8};
    assert_memory_equal(&site_at(ledger, 1)->account, &expected, sizeof expected);
    assert_string_equal(site_at(ledger, 1)->call, "calloc");
    assert_int_equal(process_at(ledger, 1)->peak_margin, 10);
    assert_string_equal(ledger->profile.command, "app 'two words'");
    assert_true(profile_is_complete(&ledger->profile));
}

static void a_free_seen_before_its_allocation_leaves_nothing_live(void **state)
{
    struct mock_ledger *ledger = *state;
    add_block(ledger, mock_image(ledger, 10, 1), 0, 50)->freed =
        (struct ledger_amount){.blocks = 2, .bytes = 100};
    assert_true(mock_read(ledger));
    assert_int_equal(site_at(ledger, 1)->account.live, 0);
    assert_int_equal(site_at(ledger, 1)->account.peak, 0);
}

static char *path_of(const struct profile *profile, struct stack_id id)
{
    GString *path = g_string_new(NULL);
    for (; id.index; id = profile_stack(profile, id)->caller) {
        const struct frame *frame = profile_frame(profile, profile_stack(profile, id)->frame);
        g_string_append_printf(path, "%s+%" PRIu64 " ",
                               profile_module(profile, frame->module)->path, frame->address);
    }
    return g_string_free(path, FALSE);
}

/* Each stack gets a block whose size is the index of its path in `paths`. */
static void add_random_image(struct mock_ledger *ledger, GRand *random, GPtrArray *paths)
{
    static const char *const libraries[] = {"/lib/a", "/lib/b", "/lib/c"};
    struct ledger_image *image = mock_image(ledger, 10 + paths->len, 1);
    const char *names[4];
    int frames = 2 * g_rand_int_range(random, 1, 3);
    for (int i = 0; i < frames; i += 2) {
        names[i] = names[i + 1] = libraries[g_rand_int_range(random, 0, 3)];
        uint32_t module = mock_module(ledger, image, names[i]);
        mock_frame(ledger, image, module, 0);
        mock_frame(ledger, image, module, 1);
    }
    uint32_t base = paths->len - 1;
    for (uint32_t caller = 0; caller <= image->tables[LEDGER_STACKS].count && caller < 20;
         caller++) {
        for (int frame = 0; frame < frames; frame++) {
            if (g_rand_boolean(random))
                continue;
            add_block(ledger, image, mock_stack(ledger, image, caller, frame + 1), paths->len);
            g_ptr_array_add(paths,
                            g_strdup_printf("%s+%d %s", names[frame], frame % 2,
                                            (char *)paths->pdata[caller ? base + caller : 0]));
        }
    }
}

static void merged_stacks_keep_their_frames_and_are_stored_once(void **state)
{
    struct mock_ledger *ledger = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(""));
    for (int i = 0; i < 200; i++)
        add_random_image(ledger, random, paths);
    assert_true(mock_read(ledger));

    g_autoptr(GHashTable) distinct = g_hash_table_new(g_str_hash, g_str_equal);
    assert_int_equal(ledger->profile.sites->len, paths->len);
    for (uint32_t i = 1; i < paths->len; i++) {
        g_autofree char *path = path_of(&ledger->profile, site_at(ledger, i)->stack);
        assert_string_equal(path, paths->pdata[site_at(ledger, i)->account.live]);
        g_hash_table_add(distinct, paths->pdata[i]);
    }
    assert_int_equal(ledger->profile.stacks->len - 1, g_hash_table_size(distinct));
    assert_int_equal(ledger->profile.modules->len - 1, 3);
    assert_string_equal(profile_module(&ledger->profile, (struct module_id){1})->build_id, "0abc");
}

static void frames_without_a_module_are_generated_code_or_the_cut(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = mock_image(ledger, 77, 1);
    uint32_t root = mock_stack(ledger, image, 0, mock_frame(ledger, image, 0, 0));
    add_block(ledger, image, mock_stack(ledger, image, root, mock_frame(ledger, image, 0, 9)), 1);
    assert_true(mock_read(ledger));

    const struct module *module = profile_module(&ledger->profile, (struct module_id){1});
    assert_true(module->generated);
    assert_string_equal(module->path, "/tmp/perf-77.map");
    assert_string_equal(profile_location(&ledger->profile, 1)->function, "[deeper frames cut]");
    assert_false(note_with(ledger, "innermost")->partial);
}

static void processes_form_a_tree(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_image *shell = mock_image(ledger, 10, 1);
    struct ledger_image *fork = mock_image(ledger, 12, 11);
    fork->flags = LEDGER_IMAGE_FORKED;
    fork->forked_from = mock_offset(ledger, shell);
    fork->executable = fork->arguments = (struct ledger_bytes){0};
    mock_image(ledger, 12, 1);  /* Orphaned, then exec. */
    mock_image(ledger, 13, 12); /* Spawned by that. */
    mock_image(ledger, 14, 99); /* Its parent was not recorded. */
    mock_image(ledger, 13, 14); /* The pid again, under a younger parent. */
    assert_true(mock_read(ledger));

    static const struct {
        uint32_t parent;
        enum process_origin origin;
        enum process_ending ending;
    } expected[] = {{0, ORIGIN_STARTED, ENDING_UNKNOWN}, {1, ORIGIN_FORKED, ENDING_REPLACED},
                    {2, ORIGIN_EXEC, ENDING_UNKNOWN},    {3, ORIGIN_STARTED, ENDING_UNKNOWN},
                    {1, ORIGIN_STARTED, ENDING_UNKNOWN}, {5, ORIGIN_STARTED, ENDING_UNKNOWN}};
    for (uint32_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_int_equal(process_at(ledger, i + 1)->parent.index, expected[i].parent);
        assert_int_equal(process_at(ledger, i + 1)->origin, expected[i].origin);
        assert_int_equal(process_at(ledger, i + 1)->ending, expected[i].ending);
        assert_string_equal(process_at(ledger, i + 1)->executable, "/bin/app");
    }
}

static void save_status(struct mock_ledger *ledger, const struct image_status *images, size_t count)
{
    CLEANUP(run_status_deinit) struct run_status status;
    run_status_create(&status, ledger->folder_fd, (char *[]){"./script", "it's", NULL});
    g_array_append_vals(status.images, images, count);
    for (uint32_t i = 0; i < count; i++)
        assert_true(run_status_save(&status, i));
}

static void a_pid_that_was_seen_to_end_is_a_new_process(void **state)
{
    struct mock_ledger *ledger = *state;
    struct image_status first = {mock_offset(ledger, add_process(ledger, 10, 1)),
                                 .end_ns = 1500,
                                 .peak = 100,
                                 .peak_ns = 1200,
                                 ENDING_KILLED,
                                 9};
    add_process(ledger, 10, 1);
    save_status(ledger, &first, 1);
    assert_true(mock_read(ledger));
    assert_int_equal(process_at(ledger, 1)->ending, ENDING_KILLED);
    assert_int_equal(process_at(ledger, 1)->ending_code, 9);
    assert_int_equal(process_at(ledger, 1)->peak_ns, 1200);
    assert_int_equal(process_at(ledger, 2)->origin, ORIGIN_STARTED);
    assert_string_equal(ledger->profile.command, "./script 'it'\\''s'");
}

static void only_the_process_that_made_an_image_counts_as_running(void **state)
{
    struct mock_ledger *ledger = *state;
    ledger->header->start_unix_ns = clock_ns(CLOCK_REALTIME);
    struct ledger_image *image = mock_image(ledger, getpid(), 1);
    assert_true(mock_read(ledger));
    assert_int_equal(process_at(ledger, 1)->ending, ENDING_UNKNOWN);
    image->start_ns = clock_ns(CLOCK_MONOTONIC);
    assert_true(mock_read(ledger));
    assert_int_equal(process_at(ledger, 1)->ending, ENDING_RUNNING);
    ledger->header->start_unix_ns = 0;
    assert_true(mock_read(ledger));
    assert_int_equal(process_at(ledger, 1)->ending, ENDING_UNKNOWN);
}

static void every_loss_makes_the_profile_partial(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = add_process(ledger, 10, 1);
    for (int bit = 0; bit < 32; bit++) {
        image->losses = ledger->header->losses = 1U << bit;
        assert_true(mock_read(ledger));
        assert_true(note_with(ledger, "Some allocations are missing")->partial);
        assert_true(note_with(ledger, "Some processes were not recorded")->partial);
    }
}

static void a_launch_without_an_image_is_named(void **state)
{
    struct mock_ledger *ledger = *state;
    add_process(ledger, 10, 1);
    ledger->header->launches[3] = (struct ledger_launch){10, 500, .name = "arrived"};
    ledger->header->launches[5] = (struct ledger_launch){10, 2000, .name = "static-tool"};
    assert_true(mock_read(ledger));
    assert_null(note_with(ledger, "arrived"));
    assert_true(note_with(ledger, "static-tool")->partial);
}

static void a_launch_cut_off_by_a_kill_is_no_loss(void **state)
{
    struct mock_ledger *ledger = *state;
    struct image_status shell = {mock_offset(ledger, add_process(ledger, 10, 1)),
                                 .end_ns = SECOND_NS, .ending = ENDING_KILLED};
    ledger->header->launches[0] =
        (struct ledger_launch){11, SECOND_NS - MILLISECOND_NS, .name = "late"};
    ledger->header->launches[1] = (struct ledger_launch){12, SECOND_NS / 2, .name = "early"};
    save_status(ledger, &shell, 1);
    assert_true(mock_read(ledger));
    assert_false(note_with(ledger, "late")->partial);
    assert_true(note_with(ledger, "early")->partial);
    shell.ending = ENDING_EXITED;
    save_status(ledger, &shell, 1);
    assert_true(mock_read(ledger));
    assert_true(note_with(ledger, "late")->partial);
}

static void an_own_malloc_is_partial_unless_it_passes_calls_on(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = mock_image(ledger, 10, 1);
    image->flags = LEDGER_IMAGE_OWN_MALLOC;
    assert_true(mock_read(ledger));
    assert_true(note_with(ledger, "malloc of its own")->partial);
    add_block(ledger, image, 0, 1);
    assert_true(mock_read(ledger));
    assert_false(note_with(ledger, "malloc of its own")->partial);
}

static uint64_t live_in(const struct mock_ledger *ledger, uint32_t pid)
{
    uint64_t live = 0;
    for (uint32_t i = 1; i < ledger->profile.sites->len; i++)
        if (process_at(ledger, site_at(ledger, i)->process.index)->pid == pid)
            live += site_at(ledger, i)->account.live;
    return live;
}

static void a_ring_of_segments_spoils_only_its_own_image(void **state)
{
    struct mock_ledger *ledger = *state;
    struct ledger_table *stacks = &add_process(ledger, 10, 20)->tables[LEDGER_STACKS];
    add_process(ledger, 11, 20);
    ((struct ledger_segment *)((char *)ledger->header + stacks->first_segment))->next =
        stacks->first_segment;
    stacks->count = UINT64_MAX;
    assert_true(mock_read(ledger));
    assert_int_equal(note_with(ledger, "damaged")->process.index, 1);
    assert_int_equal(ledger->profile.notes->len, 2);
    assert_int_equal(live_in(ledger, 10), 100);
    assert_int_equal(live_in(ledger, 11), 100);
}

static void a_broken_list_of_images_is_mended_from_the_status(void **state)
{
    struct mock_ledger *ledger = *state;
    struct image_status first = {.offset = mock_offset(ledger, add_process(ledger, 10, 1))};
    struct ledger_image *second = add_process(ledger, 11, 1);
    second->previous = mock_offset(ledger, second);
    assert_true(mock_read(ledger));
    assert_true(note_with(ledger, "list of processes")->partial);
    assert_int_equal(live_in(ledger, 10), 0);
    save_status(ledger, &first, 1);
    assert_true(mock_read(ledger));
    assert_int_equal(live_in(ledger, 10), 100);
    assert_int_equal(live_in(ledger, 11), 100);
}

static void a_stack_too_deep_to_save_is_damage(void **state)
{
    struct mock_ledger *ledger = *state;
    add_process(ledger, 10, PROFILE_MAX_DEPTH + 1);
    assert_true(mock_read(ledger));
    assert_null(heap_find_fault(&ledger->profile));
    assert_false(profile_is_complete(&ledger->profile));
}

static void a_cut_ledger_is_exact_or_says_that_it_is_not(void **state)
{
    struct mock_ledger *ledger = *state;
    add_process(ledger, 10, 20);
    add_process(ledger, 11, 20);
    int partial = 0;
    for (; ledger->size > 0; ledger->size -= 32) {
        if (!mock_read(ledger))
            assert_non_null(strstr(ledger->error.message, ledger->folder));
        else if (profile_is_complete(&ledger->profile))
            assert_int_equal(live_in(ledger, 10) + live_in(ledger, 11), 200);
        else
            partial++;
    }
    assert_true(partial > 0);
}

static void a_scribbled_ledger_gives_a_sound_profile_or_an_error(void **state)
{
    struct mock_ledger *ledger = *state;
    add_process(ledger, 10, 20);
    add_process(ledger, 11, 9);
    save_status(ledger, NULL, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    uint32_t *words = (uint32_t *)ledger->header;
    for (size_t i = 0; i < ledger->size / sizeof *words; i++) {
        uint32_t original = words[i];
        words[i] = g_rand_int(random) >> g_rand_int_range(random, 0, 32);
        if (mock_read(ledger))
            assert_null(heap_find_fault(&ledger->profile));
        words[i] = original;
    }
}

static void a_foreign_or_newer_ledger_is_refused(void **state)
{
    struct mock_ledger *ledger = *state;
    assert_false(mock_read(ledger));
    assert_non_null(strstr(ledger->error.message, "no process"));
    ledger->header->version = 99;
    assert_false(mock_read(ledger));
    assert_non_null(strstr(ledger->error.message, "version 99"));
    ledger->header->magic++;
    assert_false(mock_read(ledger));
    assert_non_null(strstr(ledger->error.message, "not a heapledger ledger"));
}

static void a_long_timeline_is_thinned_evenly_and_keeps_its_high(void **state)
{
    enum { TICKS = 5000, SPIKE = 1234 };
    struct mock_ledger *ledger = *state;
    add_process(ledger, 10, 1);
    save_status(ledger, NULL, 0);
    g_autoptr(GArray) timeline = timeline_create();
    uint32_t saved = 0;
    for (uint64_t i = 1; i <= TICKS; i++) {
        struct timeline_tick tick = {.elapsed_ns = i * SECOND_NS,
                                     .heap_high = i == SPIKE ? 9999 : 0,
                                     .sample_count = 1,
                                     .samples = {{0, 1, i}}};
        timeline_append(timeline, &tick, &saved);
        if (i % 7 == 0 || i == TICKS)
            timeline_save(timeline, &saved, ledger->folder_fd);
        assert_true(timeline->len < TIMELINE_CAPACITY);
    }
    assert_true(mock_read(ledger));

    const struct profile *profile = &ledger->profile;
    assert_in_range(profile->ticks->len - 1, TIMELINE_SEALED - 5, TIMELINE_SEALED);
    for (uint32_t i = 1; i < profile->ticks->len - 1; i++) {
        const struct tick *tick = profile_tick(profile, i);
        uint64_t from = tick[-1].elapsed_ns / SECOND_NS, to = tick->elapsed_ns / SECOND_NS;
        assert_in_range(to - from, 1, 3 * TICKS / TIMELINE_SEALED);
        assert_int_equal(tick->heap_high, from < SPIKE && SPIKE <= to ? 9999 : 0);
        assert_int_equal(profile_sample(profile, tick->first_sample)->live, to);
    }
    assert_int_equal(profile_tick(profile, profile->ticks->len - 1)->heap, 100);
}

static void a_tick_samples_the_largest_heap_sites(void **state)
{
    enum { SITES = 1009 };
    struct mock_ledger *ledger = *state;
    struct ledger_image *image = mock_image(ledger, 10, 1);
    for (uint64_t i = 0; i < SITES; i++)
        add_block(ledger, image, 0, i * 389 % SITES + 1);
    mock_account(ledger, image, mock_site(ledger, image, 0, LEDGER_CALL_MMAP))->allocated =
        (struct ledger_amount){.blocks = 1, .bytes = 1 << 20};
    save_status(ledger, NULL, 0);
    assert_true(mock_read(ledger));

    const struct tick *tick = profile_tick(&ledger->profile, 1);
    assert_int_equal(tick->heap, SITES * (SITES + 1) / 2);
    assert_int_equal(tick->mapped, 1 << 20);
    assert_int_equal(tick->allocations, SITES);
    assert_int_equal(tick->sample_count, TIMELINE_SAMPLES);
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(&ledger->profile, tick->first_sample + i);
        assert_in_range(sample->live, SITES - TIMELINE_SAMPLES + 1, SITES);
        assert_int_equal(site_at(ledger, sample->site.index)->account.live, sample->live);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MOCK_LEDGER_TEST(accounts_of_a_site_are_summed_across_threads),
        MOCK_LEDGER_TEST(a_free_seen_before_its_allocation_leaves_nothing_live),
        MOCK_LEDGER_TEST(merged_stacks_keep_their_frames_and_are_stored_once),
        MOCK_LEDGER_TEST(frames_without_a_module_are_generated_code_or_the_cut),
        MOCK_LEDGER_TEST(processes_form_a_tree),
        MOCK_LEDGER_TEST(a_pid_that_was_seen_to_end_is_a_new_process),
        MOCK_LEDGER_TEST(only_the_process_that_made_an_image_counts_as_running),
        MOCK_LEDGER_TEST(every_loss_makes_the_profile_partial),
        MOCK_LEDGER_TEST(a_launch_without_an_image_is_named),
        MOCK_LEDGER_TEST(a_launch_cut_off_by_a_kill_is_no_loss),
        MOCK_LEDGER_TEST(an_own_malloc_is_partial_unless_it_passes_calls_on),
        MOCK_LEDGER_TEST(a_ring_of_segments_spoils_only_its_own_image),
        MOCK_LEDGER_TEST(a_broken_list_of_images_is_mended_from_the_status),
        MOCK_LEDGER_TEST(a_stack_too_deep_to_save_is_damage),
        MOCK_LEDGER_TEST(a_cut_ledger_is_exact_or_says_that_it_is_not),
        MOCK_LEDGER_TEST(a_scribbled_ledger_gives_a_sound_profile_or_an_error),
        MOCK_LEDGER_TEST(a_foreign_or_newer_ledger_is_refused),
        MOCK_LEDGER_TEST(a_long_timeline_is_thinned_evenly_and_keeps_its_high),
        MOCK_LEDGER_TEST(a_tick_samples_the_largest_heap_sites),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "analysis/stacks/patterns.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "support/sketch.h"

#include <setjmp.h>

#include <cmocka.h>

static char *overview(const struct profile *profile)
{
    return sketch_report(report_text, profile, (struct report_options){0});
}

static char *by_stack(const struct profile *profile)
{
    return sketch_report(report_text, profile, (struct report_options){.by_chosen = true});
}

static void an_entry_is_headed_by_the_users_own_code(void **state)
{
    sketch_site(*state,
                "_start|libc.so.6!__libc_start_main|libc.so.6!?|main@src/"
                "main.c:37|index_file@index.c:141|+add_posting@index.c:88|+xstrdup@util.c:9|libc."
                "so.6!strdup",
                900);
    sketch_site(*state, "main@src/main.c:40|load()@load.cpp:5", 100)->call =
        profile_intern(*state, "operator new");
    g_autofree char *text = overview(*state);
    assert_has(text, " 900 B 90% add_posting index.c:88 via xstrdup 1 block\n ← index_file "
                     "index.c:141 ← main main.c:37\n");
    assert_has(text, " 100 B 10% load load.cpp:5 via operator new 1 block\n");

    g_autofree char *full =
        sketch_report(report_text, *state, (struct report_options){.full = true});
    assert_has(full, "90% strdup libc.so.6 1 block\n ← xstrdup util.c:9\n");
    assert_has(
        full,
        "← main src/main.c:37\n ← libc.so.6+0x1003\n ← __libc_start_main\n ← _start /bin/app\n");
}

static void a_users_wrapper_is_folded_with_all_that_it_calls(void **state)
{
    sketch_site(*state, "main@m.c:1|get_all@m.c:7|app::Pool::get(int)@p.c:2|grow@p.c:3", 10);
    g_autofree char *text = sketch_report(
        report_text, *state, (struct report_options){.wrappers = (char *[]){"get", NULL}});
    assert_has(text, "get_all m.c:7 via app::Pool::get 1 block");
}

static void a_function_named_like_libcs_start_up_is_still_the_users(void **state)
{
    sketch_site(*state, "main@m.c:1|start_thread@m.c:5", 60);
    sketch_site(*state, "libc.so.6!clone3|libc.so.6!start_thread|thread_start@m.c:7|job@m.c:9", 30);
    sketch_site(*state, "libc.so.6!clone3|libc.so.6!start_thread|libc.so.6!tidy_up", 10);
    g_autofree char *text = overview(*state);
    assert_has(text, "60% start_thread m.c:5 1 block\n ← main m.c:1\n");
    assert_has(text, "30% job m.c:9 1 block\n ← thread_start m.c:7\n");
    assert_has(text, "10% tidy_up libc.so.6 for the runtime");
}

static void a_stripped_module_gets_offsets_and_one_hint(void **state)
{
    sketch_site(*state,
                "main@m.c:1|libdb.so!db_step|libdb.so!?|libdb.so!?|libdb.so!db_malloc|libdb.so!?",
                500);
    sketch_site(*state, "main@m.c:2|libz.so!deflate", 499);
    sketch_site(*state, "main@m.c:3|libtiny.so!?", 1);
    g_autofree char *text = overview(*state);
    assert_has(text, "libdb.so+0x1004 via db_malloc 1 block\n ← db_step ← main m.c:1\n");
    assert_has(text, "Stripped: libdb.so, libz.so. For names");
}

static void a_rust_thread_without_lines_is_not_taken_for_the_runtime(void **state)
{
    sketch_site(*state,
                "new::thread_start@/rustc/1/"
                "unix.rs:9|std::sys::backtrace::__rust_begin_short_backtrace|alloc::grow",
                700);
    sketch_site(
        *state,
        "std::sys::backtrace::__rust_begin_short_backtrace@/rustc/1/b.rs:1|__rust_try|work@w.rs:3",
        300);
    profile_module(*state, (struct module_id){1})->symbols = SYMBOLS_LINES;
    g_autofree char *text = overview(*state);
    assert_lacks(text, "for the runtime");
    assert_has(text, "No line numbers: app. Build with -g, or in Cargo with debug = 1.");
    assert_has(text, "30% work w.rs:3 1 block\n\n");
}

static void c_without_lines_gets_no_advice_on_cargo(void **state)
{
    sketch_site(*state, "main@m.c:1|load", 700);
    profile_module(*state, (struct module_id){1})->symbols = SYMBOLS_LINES;
    g_autofree char *text = overview(*state);
    assert_has(text, "No line numbers in part: app. Build all of it with -g.\n");
}

static void fortrans_runtime_is_folded(void **state)
{
    sketch_site(*state, "grid::big@f.f90:9|libgfortran.so.5!_gfortran_pack|libgfortran.so.5!?",
                700);
    g_autofree char *text = overview(*state);
    assert_has(text, "grid::big f.f90:9 via _gfortran_pack");
}

static void what_ended_processes_left_is_told_from_what_is_live_now(void **state)
{
    struct profile *profile = *state;
    struct process_id server = sketch_site(profile, "main|serve", 1000)->process;
    struct process_id worker = sketch_process(profile, server, ORIGIN_FORKED, "./app");
    sketch_site(profile, "main|work", 1 << 20)->process = worker;
    g_autofree char *ended = overview(profile);
    assert_lacks(ended, "running processes");

    profile_process(profile, server)->ending = ENDING_RUNNING;
    g_autofree char *text = overview(profile);
    assert_has(text, "The running processes hold 1000 B. The other 1.00 MiB was left");
    g_autofree char *json = sketch_report(report_json, profile, (struct report_options){0});
    assert_has(json, "counting as live what ended processes left");
}

static void a_stack_with_no_code_of_the_users_still_has_a_heading(void **state)
{
    sketch_site(*state, "ld-linux-x86-64.so.2!_dl_init|libstdc++.so.6!?", 700);
    sketch_site(*state, "", 300);
    g_autofree char *text = overview(*state);
    assert_has(text, "70% libstdc++.so.6+0x1002 for the runtime 1 block\n");
    assert_has(text, "30% [stack not recorded] 1 block\n");
    assert_lacks(text, "Stripped");
}

static void recursion_collapses_and_lookalike_stacks_merge(void **state)
{
    g_autoptr(GString) deep = g_string_new("main@m.c:1");
    for (int i = 0; i < 8000; i++)
        g_string_append(deep, "|value@p.c:5|list@p.c:9");
    g_string_append(deep, "|value@p.c:6");
    sketch_site(*state, deep->str, 60);
    sketch_site(*state, "main@m.c:1|std::function<void ()>::operator()() const|value@p.c:6", 40);
    g_autofree char *text = by_stack(*state);
    assert_has(text, "100 B 100% value p.c:6 2 blocks\n ← main m.c:1\n");
}

static void one_line_with_many_callers_is_one_entry(void **state)
{
    sketch_site(*state, "main@m.c:1|load@m.c:2|node@n.c:3", 500);
    for (int i = 0; i < 500; i++) {
        g_autofree char *stack = g_strdup_printf("main@m.c:1|rule%d@r.c:1|node@n.c:3", i);
        sketch_site(*state, stack, 1);
    }
    g_autofree char *text = overview(*state);
    assert_has(text, "1000 B 100% node n.c:3 501 blocks\n 500 B ← load m.c:2 ← main m.c:1\n 500 B "
                     "by 500 other paths\n");
    g_autofree char *tree =
        sketch_report(report_text, *state, (struct report_options){.tree = true});
    assert_has(
        tree,
        " 500 B 50% ├ load m.c:2\n 500 B 50% │ └ main m.c:1\n 500 B 50% └ 500 other callers\n");
}

static void only_steady_growth_that_lasts_is_still_growing(void **state)
{
    struct profile *profile = *state;
    sketch_site(profile, "leak@a.c:1", 1000);
    sketch_site(profile, "warm@a.c:2", 900);
    sketch_site(profile, "saw@a.c:3", 800);
    sketch_site(profile, "freed@a.c:4", 700)->account.live = 0;
    for (uint64_t i = 1; i <= 100; i++) {
        uint64_t live[] = {i * 10, MIN(i * 30, 900), (i % 20 + 1) * 40, i * 7};
        struct tick tick = {.elapsed_ns = i * 1000000,
                            .heap = i * 30,
                            .first_sample = profile->samples->len,
                            .sample_count = 4};
        profile_add_tick(profile, tick);
        for (uint32_t site = 0; site < 4; site++)
            profile_add_sample(profile, (struct sample){{site + 1}, live[site]});
    }
    g_autofree char *text = overview(profile);
    assert_has(text, "leak a.c:1 1 block, still growing\n");
    assert_has(text, "warm a.c:2 1 block\n");
    assert_has(text, "saw a.c:3 1 block\n");
    assert_has(text, "freed a.c:4 1 block\n");
    assert_has(text, "2.93 KiB ┐");
    assert_has(text, "heap over time 100 ms\n");
}

static void what_dies_with_a_worker_was_not_freed(void **state)
{
    struct profile *profile = *state;
    struct process_id worker =
        sketch_process(profile, (struct process_id){1}, ORIGIN_FORKED, "worker");
    profile_process(profile, worker)->end_ns = 95 * SECOND_NS;
    sketch_site(profile, "master@a.c:1", 10);
    sketch_site(profile, "hoard@a.c:2", 95000)->process = worker;
    for (uint64_t i = 1; i <= 100; i++) {
        uint64_t hoarded = i <= 95 ? i * 1000 : 0;
        profile_add_tick(profile, (struct tick){.elapsed_ns = i * SECOND_NS,
                                                .heap = 10 + hoarded,
                                                .first_sample = profile->samples->len,
                                                .sample_count = 2});
        profile_add_sample(profile, (struct sample){{1}, 10});
        profile_add_sample(profile, (struct sample){{2}, hoarded});
    }
    g_autofree char *text = overview(profile);
    assert_has(text, "to 92.8 KiB\n");
    assert_has(text, "hoard a.c:2 1 block, still growing\n");
}

static void thousands_of_processes_take_a_few_rows(void **state)
{
    struct profile *profile = *state;
    sketch_site(profile, "shell", 10);
    for (uint64_t i = 0; i <= 2000; i++) {
        struct process_id child =
            sketch_process(profile, (struct process_id){1}, ORIGIN_FORKED, "./app");
        sketch_site(profile, i < 2000 ? "compile" : "link", i < 2000 ? 20 : 500)->process =
            sketch_process(profile, child, ORIGIN_EXEC, i < 2000 ? "cc" : "ld");
    }
    profile_add_tick(profile, (struct tick){.heap_high = 550});
    g_autofree char *text = overview(profile);
    assert_has(text, "peak 500 B (largest process) live at end 39.6 KiB");
    assert_has(text, "2,002 processes together they peaked at 550 B (sampled)");
    assert_has(text, " 10 B ./app pid 100, 1 allocation\n 500 B ├ ld pid 4101, 1 allocation\n 20 B "
                     "└ 2,000 × cc largest is pid 101, 2,000 allocations in all\n");
    assert_has(text, "At the peak of ld (pid 4101)\n 500 B 100% link");

    for (struct process_id id = {7}; id.index <= 9; id.index += 2) {
        profile_process(profile, id)->ending = ENDING_KILLED;
        profile_process(profile, id)->ending_code = 11;
    }
    g_autofree char *crashed = overview(profile);
    assert_has(crashed, "; pid 105 was killed by SIGSEGV, and 1 more by a signal");
}

static void launchers_share_their_programs_row_unless_they_are_large(void **state)
{
    struct profile *profile = *state;
    struct process_id last = sketch_site(profile, "launch", 10)->process;
    static const struct {
        const char *command;
        uint64_t peak;
    } programs[] = {{"env", 10}, {"unpack", 2 << 20}, {"env", 10}, {"server", 8 << 20}};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        profile_process(profile, last)->ending = ENDING_REPLACED;
        last = sketch_process(profile, last, ORIGIN_EXEC, programs[i].command);
        sketch_site(profile, programs[i].command, programs[i].peak)->process = last;
    }
    g_autofree char *text = overview(profile);
    assert_has(text,
               "process\n 2.00 MiB unpack pid 100, 3 allocations, started as app, called exec\n"
               " 8.00 MiB └ server pid 100, 2 allocations, started as env\n\n");
    g_autofree char *list =
        sketch_report(report_text, profile,
                      (struct report_options){.by = BY_PROCESS, .by_chosen = true, .top = 1});
    assert_has(list, "and 4 other programs\n");

    profile_add_scan(profile, (struct scan){.process = last, .at_exit = true});
    g_autofree char *leaks = sketch_report(report_leaks, profile, (struct report_options){0});
    assert_has(leaks, "Not judged: 2.00 MiB that programs held when they called exec.");
}

static void the_headline_says_what_is_not_known(void **state)
{
    struct profile *profile = *state;
    sketch_site(profile, "main", 10);
    g_autofree char *before = overview(profile);
    assert_has(before, "./app exited; the recording is complete\n");

    *profile_process(profile, (struct process_id){1}) =
        (struct process){.ending = ENDING_KILLED, .ending_code = 9, .peak_margin = 64};
    profile->duration_ns = 41200000000;
    profile_note(profile, (struct process_id){1}, true, "The disk was full.");
    g_autofree char *after = overview(profile);
    assert_has(after, "./app was killed by SIGKILL after 41.2 s; the recording is partial\n");
    assert_has(after, "up to 64 B higher");
    assert_has(after, "Partial: The disk was full.");
}

static void mappings_stay_apart_from_the_heap(void **state)
{
    sketch_site(*state, "main|small", 10);
    sketch_site(*state, "main|arena", 8 << 20)->space = SPACE_MAPPED;
    g_autofree char *heap = overview(*state);
    assert_has(heap, "\n peak 10 B");
    assert_has(heap, "mapped by the program: peak 8.00 MiB");
    g_autofree char *mapped = sketch_report(
        report_text, *state, (struct report_options){.selection.space = SPACE_MAPPED});
    assert_has(mapped, "8.00 MiB 100% arena app 1 mapping");
    assert_lacks(mapped, "small");
}

static void an_empty_recording_reads_sensibly(void **state)
{
    g_autofree char *text = overview(*state);
    assert_string_equal(
        text, "./app exited; the recording is complete\n No allocations were recorded.\n");
    g_array_set_size(((struct profile *)*state)->processes, 1);
    g_autofree char *without_processes = by_stack(*state);
    assert_has(without_processes, "No allocations were recorded.");
}

static void names_cannot_send_escapes_and_colour_is_a_choice(void **state)
{
    struct profile *profile = *state;
    profile->command = profile_intern(profile, "\033]0;title\a");
    sketch_site(profile, "lib\033c.so!caller\033[2J|leaf\033[2J@\033[H.c:1", 10);
    g_autofree char *plain = overview(profile);
    assert_has(plain, "leaf\\x1b[2J");
    assert_lacks(plain, "\033");
    g_autofree char *colored =
        sketch_report(report_text, profile, (struct report_options){.color = COLOR_ALWAYS});
    assert_has(colored, "\033[1m");
    assert_lacks(colored, "\033[2J");
}

static void an_old_scan_of_a_running_process_is_dated(void **state)
{
    struct profile *profile = *state;
    struct process_id app = sketch_site(profile, "main|put", 900)->process;
    profile_process(profile, app)->ending = ENDING_RUNNING;
    profile->duration_ns = 60 * SECOND_NS;
    profile_add_scan(profile, (struct scan){app, .elapsed_ns = 2 * SECOND_NS});
    g_autofree char *text = overview(profile);
    assert_has(text, "no leaks when scanned at 2.00 s\n");
}

/* The scan reached one block of `put`, and `unexplained` bytes whose holders were not kept. */
static char *leaks_after_old_scan(struct profile *profile, uint64_t unexplained)
{
    struct site *put = sketch_site(profile, "main|put", 900);
    put->account.live_blocks = 9;
    struct process_id app = put->process;
    sketch_site(profile, "main|lose", 50);
    profile->duration_ns = 60 * SECOND_NS;
    profile_add_scan(
        profile,
        (struct scan){app, 2 * SECOND_NS, .reachable = {100 + unexplained, 1 + (unexplained > 0)}});
    profile_add_holder(profile, (struct holder){app, .kind = HOLDER_GLOBAL, .name = "cache",
                                                .retained = {100, 1}});
    profile_add_holder(profile, (struct holder){app, 1, HOLDER_BLOCKS, .site = {1}, .own = {100, 1},
                                                .retained = {100, 1}});
    return sketch_report(report_leaks, profile, (struct report_options){0});
}

static void blocks_newer_than_the_scan_are_not_called_reachable(void **state)
{
    g_autofree char *text = leaks_after_old_scan(*state, 0);
    assert_has(text, "no leaks when scanned at 2.00 s\n");
    assert_has(text, "Still reachable: 100 B in 1 block\n");
    assert_has(text, "Allocated since the scan, and not judged: 850 B in 9 blocks\n");
}

static void blocks_that_the_scan_may_have_reached_are_not_called_newer(void **state)
{
    g_autofree char *text = leaks_after_old_scan(*state, 50);
    assert_has(text, "Allocated since the scan, and not judged: 750 B in 7 blocks\n");
}

static void a_stretch_allows_for_what_falls_between_its_ticks(void **state)
{
    struct profile *profile = *state;
    struct site *brief = sketch_site(profile, "main|brief", 900);
    brief->account =
        (struct account){.allocations = 2, .allocated = 1400, .temporary = 2, .peak = 900};
    profile->duration_ns = profile_process(profile, brief->process)->end_ns = 4 * SECOND_NS;
    for (uint32_t second = 1; second <= 4; second++) {
        /* The second block comes just before the third tick. */
        uint64_t blocks = second < 3 ? 1 : 2, freed = second < 4 ? 1 : 2;
        profile_add_tick(profile, (struct tick){.elapsed_ns = second * SECOND_NS});
        profile_add_activity(profile,
                             (struct activity){{1}, second, blocks, 400 + 500 * blocks, freed});
    }
    g_autofree char *before = sketch_report(report_json, profile, (struct report_options){0});
    CLEANUP(window_deinit)
    struct window window = sketch_window(profile, 2 * SECOND_NS, 4 * SECOND_NS);
    g_autofree char *text =
        sketch_report(report_text, profile, (struct report_options){.selection.window = window});
    g_autofree char *after = sketch_report(report_json, profile, (struct report_options){0});
    assert_string_equal(before, after);
    assert_has(text, "1 allocation (100% temporary)");
    assert_has(text, "The peak is the highest that a tick saw.");
}

static void a_stretch_shorter_than_a_tick_stays_around_its_ends(void **state)
{
    struct profile *profile = *state;
    sketch_site(profile, "main|put", 900);
    profile->duration_ns = 4000;
    for (uint64_t time_ns = 1000; time_ns <= 4000; time_ns += 1000)
        profile_add_tick(profile, (struct tick){.elapsed_ns = time_ns});
    CLEANUP(window_deinit) struct window window = sketch_window(profile, 2800, 2900);
    assert_int_equal(window.from_ns, 2000);
    assert_int_equal(window.to_ns, 3000);
}

static void what_no_one_process_has_in_a_stretch_counts_in_the_totals(void **state)
{
    struct profile *profile = *state;
    struct process_id parent = sketch_site(profile, "main|serve", 5000)->process;
    sketch_site(profile, "main|work", 5000)->process =
        sketch_process(profile, parent, ORIGIN_FORKED, "./app");
    profile->duration_ns = 4 * SECOND_NS;
    for (uint64_t second = 1; second <= 4; second++)
        profile_add_tick(profile, (struct tick){second * SECOND_NS, .heap = 700, .mapped = 900});
    CLEANUP(window_deinit) struct window window = sketch_window(profile, SECOND_NS, 3 * SECOND_NS);
    struct report_options options = {
        .selection.window = window, METRIC_LIVE, BY_PROCESS, true, true};
    g_autofree char *json = sketch_report(report_json, profile, options);
    assert_has(json, "\"process\": null, \"pid\": null");
    assert_lacks(json, "\"id\": 3");
    options.selection.space = SPACE_MAPPED;
    g_autofree char *text = sketch_report(report_text, profile, options);
    assert_has(text, "peak 900 B (several processes) live 900 B at 3.00 s");
    assert_has(text, "900 B 100% [several]");
}

static void a_server_with_a_title_goes_by_its_name(void **state)
{
    struct profile *profile = *state;
    struct process *server =
        profile_process(profile, sketch_site(profile, "main|put", 900)->process);
    server->attached = true;
    server->executable = "/usr/bin/store-multitool";
    profile->command = server->command = "'store-server unixsocket:/var/run/stores/first.sock'";
    g_autofree char *text = overview(profile);
    assert_true(g_str_has_prefix(text, "store-server "));
    assert_true(pattern_names_process("store-server", server));
}

static void unknown_blocks_are_not_called_the_programs_mappings(void **state)
{
    struct profile *profile = *state;
    struct process_id app = sketch_site(profile, "main|put", 900)->process;
    profile_add_scan(profile, (struct scan){app, .at_exit = true, .gaps = SCAN_GAP_ATTACHED});
    profile_add_holder(profile, (struct holder){app, .kind = HOLDER_MAPPING, .retained = {900, 1}});
    g_autofree char *text = sketch_report(report_leaks, profile, (struct report_options){0});
    assert_has(text, "unrecorded blocks or mapped memory");
}

static void mappings_that_were_gone_at_exit_are_not_said_to_be_unused(void **state)
{
    struct profile *profile = *state;
    sketch_site(profile, "main|put", 900);
    struct site *site = sketch_site(profile, "main|reserve", 1 << 30);
    site->space = SPACE_MAPPED;
    site->account.live = 0;
    profile_add_resident(profile, (struct resident){site->process, .at_exit = true,
                                                    .high_water = 80 << 20, .parts = {900}});
    g_autofree char *text = overview(profile);
    assert_has(text, "80.0 MiB of the whole process was seen resident");
}

static void a_heap_peak_apart_from_the_resident_one_is_pointed_out(void **state)
{
    struct profile *profile = *state;
    struct site *site = sketch_site(profile, "main|put", 90 << 20);
    struct resident resident = {site->process, .at_exit = true, .live = 80 << 20,
                                .parts = {100 << 20}};
    profile_add_resident(profile, resident);
    struct report_options options = {.resident = true};
    g_autofree char *together = sketch_report(report_text, profile, options);
    assert_lacks(together, "another moment");
    profile_resident(profile, 1)->live = 10 << 20;
    g_autofree char *apart = sketch_report(report_text, profile, options);
    assert_has(apart, "had its own, of 90.0 MiB, at another moment");
}

static void a_stretch_counts_only_the_processes_that_ran_in_it(void **state)
{
    struct profile *profile = *state;
    struct process_id app = sketch_site(profile, "main|put", 900)->process;
    profile_process(profile, app)->end_ns = 9 * SECOND_NS;
    for (uint64_t second = 0; second < 9; second += 3) {
        struct process *child =
            profile_process(profile, sketch_process(profile, app, ORIGIN_FORKED, "job"));
        child->start_ns = second * SECOND_NS;
        child->end_ns = (second + 2) * SECOND_NS;
    }
    struct window window = {.from_ns = 3 * SECOND_NS, .to_ns = 4 * SECOND_NS};
    g_autofree char *text =
        sketch_report(report_text, profile, (struct report_options){.selection.window = window});
    assert_has(text, " 2 processes");
    assert_has(text, "└ job (fork) pid 102, 0 allocations\n");
    assert_lacks(text, "pid 103");

    struct report_options last_job = {.selection.window = window,
                                      .selection.processes = (bool[5]){[4] = true}};
    g_autofree char *none = sketch_report(report_text, profile, last_job);
    assert_has(none, "No selected process ran in this stretch");
    struct report_options mappings = {.selection = {.space = SPACE_MAPPED, .window = window}};
    g_autofree char *mapped = sketch_report(report_text, profile, mappings);
    assert_has(mapped, "A stretch knows only the size of all processes' mappings");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(an_entry_is_headed_by_the_users_own_code),
        SKETCH_TEST(a_users_wrapper_is_folded_with_all_that_it_calls),
        SKETCH_TEST(a_function_named_like_libcs_start_up_is_still_the_users),
        SKETCH_TEST(a_stripped_module_gets_offsets_and_one_hint),
        SKETCH_TEST(a_rust_thread_without_lines_is_not_taken_for_the_runtime),
        SKETCH_TEST(c_without_lines_gets_no_advice_on_cargo),
        SKETCH_TEST(fortrans_runtime_is_folded),
        SKETCH_TEST(what_ended_processes_left_is_told_from_what_is_live_now),
        SKETCH_TEST(a_stack_with_no_code_of_the_users_still_has_a_heading),
        SKETCH_TEST(recursion_collapses_and_lookalike_stacks_merge),
        SKETCH_TEST(one_line_with_many_callers_is_one_entry),
        SKETCH_TEST(only_steady_growth_that_lasts_is_still_growing),
        SKETCH_TEST(what_dies_with_a_worker_was_not_freed),
        SKETCH_TEST(thousands_of_processes_take_a_few_rows),
        SKETCH_TEST(launchers_share_their_programs_row_unless_they_are_large),
        SKETCH_TEST(the_headline_says_what_is_not_known),
        SKETCH_TEST(mappings_stay_apart_from_the_heap),
        SKETCH_TEST(an_empty_recording_reads_sensibly),
        SKETCH_TEST(names_cannot_send_escapes_and_colour_is_a_choice),
        SKETCH_TEST(an_old_scan_of_a_running_process_is_dated),
        SKETCH_TEST(blocks_newer_than_the_scan_are_not_called_reachable),
        SKETCH_TEST(blocks_that_the_scan_may_have_reached_are_not_called_newer),
        SKETCH_TEST(a_stretch_allows_for_what_falls_between_its_ticks),
        SKETCH_TEST(a_stretch_shorter_than_a_tick_stays_around_its_ends),
        SKETCH_TEST(what_no_one_process_has_in_a_stretch_counts_in_the_totals),
        SKETCH_TEST(a_server_with_a_title_goes_by_its_name),
        SKETCH_TEST(unknown_blocks_are_not_called_the_programs_mappings),
        SKETCH_TEST(mappings_that_were_gone_at_exit_are_not_said_to_be_unused),
        SKETCH_TEST(a_heap_peak_apart_from_the_resident_one_is_pointed_out),
        SKETCH_TEST(a_stretch_counts_only_the_processes_that_ran_in_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

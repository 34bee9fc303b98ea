/* Growth that is spread over many small stacks, on made timelines whose truth is known.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/growth/growth.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "profile/history.h"
#include "support/sketch.h"

/* A trend covers the last three quarters: 60 steps of the 79. */
enum { TICKS = 80, JUDGED = 60, KIB = 1024, SAMPLED_BYTES = 64 * KIB, STACKS_PER_TICK = 10 };

/* So many stacks under a function each allocate once, evenly from one tick to another. */
struct swarm {
    const char *function;
    uint64_t stacks, bytes, first, last;
};

#define SWARMS(...) ((struct swarm[]){__VA_ARGS__, {0}})
#define STEADY(function)                                                                           \
    {                                                                                              \
        function, (uint64_t)TICKS *STACKS_PER_TICK, KIB, 1, TICKS                                  \
    }

/* Everything is freed after tick `end`. The swarms end with one that has no function. */
static void play(struct profile *profile, const struct swarm *swarms, uint64_t end)
{
    struct process *process = profile_process(profile, (struct process_id){1});
    profile->duration_ns = process->end_ns = TICKS * SECOND_NS;
    process->peak_ns = end * SECOND_NS;
    g_autoptr(GArray) births = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint64_t)), 1);
    for (const struct swarm *swarm = swarms; swarm->function; swarm++) {
        for (uint64_t i = 0; i < swarm->stacks; i++) {
            uint64_t birth = swarm->first + i * (swarm->last - swarm->first + 1) / swarm->stacks;
            g_autofree char *stack = g_strdup_printf("main|via%u|%s", births->len, swarm->function);
            struct site *site = sketch_site(profile, stack, birth <= end ? swarm->bytes : 0);
            site->account.live *= end == TICKS;
            g_array_append_val(births, birth);
        }
    }
    CLEANUP(history_deinit) struct history history;
    history_init(&history, (struct process_id){1});
    for (uint64_t now = 1; now <= TICKS; now++) {
        struct tick tick = {.elapsed_ns = now * SECOND_NS, .first_sample = profile->samples->len};
        for (struct site_id id = {1}; id.index < births->len; id.index++) {
            uint64_t live = now <= end ? profile_site(profile, id)->account.peak : 0;
            if (g_array_index(births, uint64_t, id.index) > now)
                continue;
            history_set(&history, id.index, live);
            tick.heap += live;
            if (live < SAMPLED_BYTES)
                continue;
            profile_add_sample(profile, (struct sample){id, live});
            tick.sample_count++;
        }
        profile_add_tick(profile, tick);
        history_end_tick(&history, tick.elapsed_ns);
    }
    g_array_append_vals(profile->history, history.rows->data, history.rows->len);
}

/* Lists each grower as "FUNCTION KIB;". */
static void assert_growth(struct selection selection, enum grouping by, const char *expected)
{
    CLEANUP(paths_deinit) struct paths paths = {0};
    paths_init(&paths, selection.profile, DETAIL_BRIEF, NULL);
    CLEANUP(growth_deinit) struct growth growth = {0};
    growth_init(&growth, &paths, &selection, by);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < growth.growers->len; i++) {
        const struct grower *grower = &g_array_index(growth.growers, struct grower, i);
        g_string_append_printf(text, "%s %u%s;", grower->entry.place->name,
                               (unsigned)(grower->trend.gain / KIB),
                               grower->trend.freed ? " freed" : "");
    }
    assert_string_equal(text->str, expected);
}

static void assert_lines(const struct profile *profile, const char *expected)
{
    assert_growth((struct selection){.profile = profile}, BY_LINE, expected);
}

static void a_line_that_is_the_whole_crowd_has_all_its_gain(void **state)
{
    _Static_assert(JUDGED * STACKS_PER_TICK == 600, "a KiB for each stack");
    play(*state, SWARMS(STEADY("put"), {"put", 1, SAMPLED_BYTES, 1, 1}), TICKS);
    assert_lines(*state, "put 600;");
    assert_growth((struct selection){.profile = *state}, BY_STACK, WINDOW_REST " 600;");
    g_autofree char *text = sketch_report(report_text, *state, (struct report_options){0});
    assert_has(text, "10.0 KiB/s for 60.0 s, to 864 KiB");
    assert_has(text, "801 blocks, still growing");
}

static void each_line_gets_its_own_gain(void **state)
{
    play(*state, SWARMS(STEADY("put"), STEADY("add")), TICKS);
    assert_lines(*state, "put 600;add 600;");
}

static void a_larger_crowd_from_start_up_is_not_blamed(void **state)
{
    play(*state, SWARMS(STEADY("put"), {"load", 2000, KIB, 1, 5}), TICKS);
    assert_lines(*state, "put 600;");
}

static void a_crowd_that_is_freed_at_the_end_still_grew(void **state)
{
    play(*state, SWARMS(STEADY("put")), 77);
    assert_lines(*state, "put 570 freed;");
}

static void warm_up_and_a_late_buffer_are_no_growth(void **state)
{
    play(*state, SWARMS({"load", 1000, KIB, 1, 30}, {"dump", 1, 8 << 20, 70, 70}), TICKS);
    assert_lines(*state, "");
}

static void a_late_buffer_gets_nothing_of_a_growing_crowd(void **state)
{
    play(*state, SWARMS(STEADY("put"), {"dump", 1, 8 << 20, 70, 70}), TICKS);
    assert_lines(*state, "put 600;");
}

static void a_filter_leaves_out_the_growth_of_other_stacks(void **state)
{
    const struct profile *profile = *state;
    play(*state, SWARMS({"load", 1, SAMPLED_BYTES, 1, 1}, STEADY("put")), TICKS);
    g_autofree bool *stacks = g_new0(bool, profile->stacks->len);
    stacks[profile_site(profile, (struct site_id){1})->stack.index] = true;
    assert_growth((struct selection){.profile = profile, .stacks = stacks}, BY_LINE, "");
    struct report_options options = {.growth = true, .selection.stacks = stacks};
    g_autofree char *sampled = sketch_report(report_text, profile, options);
    assert_has(sampled, "Nothing keeps growing");
}

static void a_stretch_has_its_own_gain(void **state)
{
    play(*state, SWARMS(STEADY("put"), {"load", 1, SAMPLED_BYTES, 1, 1}), TICKS);
    CLEANUP(window_deinit) struct window window = sketch_window(*state, 0, 41 * SECOND_NS);
    assert_growth((struct selection){*state, .window = window}, BY_LINE, "put 300;");
}

static void a_file_without_a_history_shows_the_sum_of_what_it_did_not_sample(void **state)
{
    struct profile *profile = *state;
    play(profile, SWARMS(STEADY("put"), {"load", 1, SAMPLED_BYTES, 1, 1}), TICKS);
    g_array_set_size(profile->history, 1);
    assert_lines(profile, WINDOW_REST " 600;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(a_line_that_is_the_whole_crowd_has_all_its_gain),
        SKETCH_TEST(each_line_gets_its_own_gain),
        SKETCH_TEST(a_larger_crowd_from_start_up_is_not_blamed),
        SKETCH_TEST(a_crowd_that_is_freed_at_the_end_still_grew),
        SKETCH_TEST(warm_up_and_a_late_buffer_are_no_growth),
        SKETCH_TEST(a_late_buffer_gets_nothing_of_a_growing_crowd),
        SKETCH_TEST(a_file_without_a_history_shows_the_sum_of_what_it_did_not_sample),
        SKETCH_TEST(a_filter_leaves_out_the_growth_of_other_stacks),
        SKETCH_TEST(a_stretch_has_its_own_gain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

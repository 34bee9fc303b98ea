/* Growth that is spread over stacks which the ticks lack, on made timelines whose truth is known.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/growth/growth.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "profile/window.h"
#include "support/sketch.h"

/* A trend covers the last three quarters: 59 steps of the 79. */
enum { TICKS = 80, JUDGED = 59, KIB = 1024, SAMPLED_BYTES = 64 * KIB, STACKS_PER_TICK = 10 };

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
    for (uint64_t now = 1; now <= TICKS; now++) {
        struct tick tick = {.elapsed_ns = now * SECOND_NS, .first_sample = profile->samples->len};
        for (struct site_id id = {1}; id.index < births->len && now <= end; id.index++) {
            uint64_t live = profile_site(profile, id)->account.peak;
            if (g_array_index(births, uint64_t, id.index) > now)
                continue;
            tick.heap += live;
            if (live < SAMPLED_BYTES)
                continue;
            profile_add_sample(profile, (struct sample){id, live});
            tick.sample_count++;
        }
        profile_add_tick(profile, tick);
    }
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
    _Static_assert(JUDGED * STACKS_PER_TICK == 590, "a KiB for each stack");
    play(*state, SWARMS(STEADY("put"), {"put", 1, SAMPLED_BYTES, 1, 1}), TICKS);
    assert_lines(*state, "put 590;");
    assert_growth((struct selection){.profile = *state}, BY_STACK, WINDOW_REST " 590;");
    g_autofree char *text = sketch_report(report_text, *state, (struct report_options){0});
    assert_has(text, "10.0 KiB/s for 59.0 s, to 864 KiB");
    assert_has(text, "801 blocks, still growing");
}

static void lines_get_only_what_they_surely_gained(void **state)
{
    play(*state, SWARMS(STEADY("put"), STEADY("add")), TICKS);
    /* Each holds 800 KiB, and both held 420 at the start. */
    assert_lines(*state, WINDOW_REST " 420;put 380;add 380;");
}

static void a_larger_crowd_from_start_up_is_not_blamed(void **state)
{
    play(*state, SWARMS(STEADY("put"), {"load", 2000, KIB, 1, 5}), TICKS);
    assert_lines(*state, WINDOW_REST " 590;");
}

static void a_crowd_that_is_freed_at_the_end_still_grew(void **state)
{
    play(*state, SWARMS(STEADY("put")), 77);
    assert_lines(*state, "put 570 freed;");
}

static void warm_up_and_a_late_buffer_are_no_growth(void **state)
{
    play(*state, SWARMS({"load", 1000, KIB, 1, 40}, {"dump", 1, 8 << 20, 70, 70}), TICKS);
    assert_lines(*state, "");
}

static void a_late_buffer_gets_nothing_of_a_growing_crowd(void **state)
{
    play(*state, SWARMS(STEADY("put"), {"dump", 1, 8 << 20, 70, 70}), TICKS);
    assert_lines(*state, "put 590;");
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

    stacks[profile_site(profile, (struct site_id){1})->stack.index] = false;
    stacks[profile_site(profile, (struct site_id){2})->stack.index] = true;
    g_autofree char *small = sketch_report(report_text, profile, options);
    assert_has(small, "Not known: these stacks are too small");
}

static void a_stretch_knows_the_sum_alone(void **state)
{
    play(*state, SWARMS(STEADY("put"), {"load", 1, SAMPLED_BYTES, 1, 1}), TICKS);
    assert_true(
        window_apply(*state, 0, 41 * SECOND_NS, WINDOW_EVERYTHING, "made", &(struct error){{0}}));
    assert_lines(*state, WINDOW_REST " 300;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(a_line_that_is_the_whole_crowd_has_all_its_gain),
        SKETCH_TEST(lines_get_only_what_they_surely_gained),
        SKETCH_TEST(a_larger_crowd_from_start_up_is_not_blamed),
        SKETCH_TEST(a_crowd_that_is_freed_at_the_end_still_grew),
        SKETCH_TEST(warm_up_and_a_late_buffer_are_no_growth),
        SKETCH_TEST(a_late_buffer_gets_nothing_of_a_growing_crowd),
        SKETCH_TEST(a_filter_leaves_out_the_growth_of_other_stacks),
        SKETCH_TEST(a_stretch_knows_the_sum_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

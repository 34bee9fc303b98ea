/* Whose growth a report shows when children come and go, on made timelines. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "support/sketch.h"

enum { TICKS = 80, MIB = 1 << 20 };

struct child {
    uint64_t first, last; /* Ticks. It gains a MiB on each. */
    enum process_ending ending;
    uint32_t code;
};

static void add_ticks(struct profile *profile, uint64_t tick_ns)
{
    for (uint64_t i = 1; i <= TICKS; i++) {
        struct tick tick = {.elapsed_ns = i * tick_ns, .first_sample = profile->samples->len};
        for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
            const struct process *owner =
                profile_process(profile, profile_site(profile, id)->process);
            if (tick.elapsed_ns < owner->start_ns || tick.elapsed_ns > owner->end_ns)
                continue;
            uint64_t live = id.index == 1 ? MIB : (i - owner->start_ns / tick_ns) * MIB;
            profile_add_sample(profile, (struct sample){id, live});
            tick.sample_count++;
            tick.heap += live;
        }
        profile_add_tick(profile, tick);
    }
}

/* The children end with one whose `last` is zero. */
static char *growth_report(struct profile *profile, uint64_t tick_ns, const struct child *children,
                           const bool *chosen)
{
    profile->duration_ns = profile_process(profile, (struct process_id){1})->end_ns =
        TICKS * tick_ns;
    sketch_site(profile, "main|load", MIB);
    for (const struct child *child = children; child->last; child++) {
        struct process_id id =
            sketch_process(profile, (struct process_id){1}, ORIGIN_FORKED, "worker");
        struct process *process = profile_process(profile, id);
        process->pid = 100 + id.index;
        process->start_ns = (child->first - 1) * tick_ns + 1;
        process->end_ns = child->last * tick_ns + 1;
        process->ending = child->ending;
        process->ending_code = child->code;
        sketch_site(profile, "main|put", (child->last - child->first + 1) * MIB)->process = id;
    }
    add_ticks(profile, tick_ns);
    return sketch_report(report_text, profile,
                         (struct report_options){.growth = true, .selection.processes = chosen});
}

#define CHILDREN(...) ((struct child[]){__VA_ARGS__, {0}})
#define TENTH_NS (SECOND_NS / 10)

static void killed_workers_are_judged_over_their_own_lives(void **state)
{
    g_autofree char *text =
        growth_report(*state, TENTH_NS,
                      CHILDREN({1, 20, ENDING_KILLED, SIGKILL}, {21, 60, ENDING_KILLED, SIGABRT},
                               {61, 75, ENDING_EXITED, 1}, {76, 78, ENDING_KILLED, SIGKILL}),
                      NULL);
    assert_has(text, "10.0 MiB/s");
    assert_has(text, "(pid 103), which was killed by SIGABRT; it also grew in 2 other processes");
    assert_has(text, "Not known for 1 process");
}

static void jobs_that_end_by_themselves_are_no_growth(void **state)
{
    g_autofree char *text =
        growth_report(*state, TENTH_NS,
                      CHILDREN({1, 20, ENDING_KILLED, SIGPIPE}, {21, 40, ENDING_UNKNOWN, 0},
                               {41, 79, ENDING_EXITED, 0}),
                      NULL);
    assert_has(text, "Nothing keeps growing");
}

static void a_chosen_job_is_judged(void **state)
{
    g_autofree char *text = growth_report(
        *state, TENTH_NS, CHILDREN({1, 30, ENDING_EXITED, 0}, {31, 50, ENDING_EXITED, 0}),
        (bool[]){false, true, true, true});
    assert_has(text, "(pid 102); it also grew in 1 other process");
}

static void a_worker_that_is_retired_after_minutes_is_judged(void **state)
{
    g_autofree char *text =
        growth_report(*state, 10 * SECOND_NS, CHILDREN({1, 30, ENDING_EXITED, 0}), NULL);
    assert_has(text, "(pid 102)");
}

static void workers_that_run_to_the_end_are_summed(void **state)
{
    g_autofree char *text =
        growth_report(*state, TENTH_NS,
                      CHILDREN({2, 80, ENDING_KILLED, SIGTERM}, {2, 80, ENDING_EXITED, 0}), NULL);
    assert_has(text, "20.0 MiB/s");
    assert_has(text, "in 2 processes together");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(killed_workers_are_judged_over_their_own_lives),
        SKETCH_TEST(jobs_that_end_by_themselves_are_no_growth),
        SKETCH_TEST(a_chosen_job_is_judged),
        SKETCH_TEST(a_worker_that_is_retired_after_minutes_is_judged),
        SKETCH_TEST(workers_that_run_to_the_end_are_summed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Pinned, untouched and short-lived in the reports: the right moment, and no zero for unknown. */
#include "analysis/compare/budget.h"
#include "analysis/waste_moments.h"
#include "profile/waste.h"
#include "support/sketch.h"

#include <setjmp.h>
#include <unistd.h>

#include <cmocka.h>

static const struct process_id first = {1};

/* Most is pinned at the end, and most is untouched at the peak. */
static void add_waste(struct profile *profile)
{
    uint64_t each = (uint64_t)getpagesize() - 32;
    sketch_site(profile, "main|intern", 3200);
    sketch_site(profile, "main|reserve", 1 << 20);
    const struct page_census censuses[] = {
        {first, WASTE_AT_PEAK, true, .pinned = 600, .untouched = 8192},
        {first, WASTE_AT_END, true, .releasable = 777, .pinned = 100 * each, .untouched = 4096}};
    const struct waste wastes[] = {
        {{1}, WASTE_AT_PEAK, .pinned = 600, .pinning_blocks = 3, .pinning_bytes = 100},
        {{2}, WASTE_AT_PEAK, .untouched = 8192, .untouched_blocks = 2},
        {{1}, WASTE_AT_END, .pinned = 100 * each, .pinning_blocks = 100, .pinning_bytes = 3200},
        {{2}, WASTE_AT_END, .untouched = 4096, .untouched_blocks = 1}};
    g_array_append_vals(profile->page_censuses, censuses, G_N_ELEMENTS(censuses));
    g_array_append_vals(profile->wastes, wastes, G_N_ELEMENTS(wastes));
    waste_book(profile);
}

static void assert_listed(const struct profile *profile, enum metric metric, const char *title,
                          const char *row)
{
    g_autofree char *text = sketch_report(
        report_text, profile, (struct report_options){.metric = metric, .metric_chosen = true});
    assert_has(text, title);
    assert_has(text, row);
}

static void each_list_is_from_its_worse_moment_and_says_which(void **state)
{
    add_waste(*state);
    assert_listed(*state, METRIC_PINNED, "keep resident, at end\n",
                  "100 blocks of 32 B, about one to a page");
    assert_listed(*state, METRIC_UNTOUCHED, "never touched, at the peak of resident memory\n",
                  "8.00 KiB 100% reserve");
    profile_process(*state, first)->ending = ENDING_RUNNING;
    assert_listed(*state, METRIC_PINNED, "keep resident, now\n", "intern");
}

static void the_other_moment_can_be_chosen(void **state)
{
    add_waste(*state);
    waste_keep_moment(*state, WASTE_AT_PEAK);
    assert_listed(*state, METRIC_PINNED, "keep resident, at the peak of resident memory\n",
                  "3 blocks of about 33 B, each keeps 200 B");
    g_autofree char *folded =
        sketch_report(report_folded, *state, (struct report_options){.metric = METRIC_PINNED});
    assert_string_equal(folded, "main;intern 600\n");
}

static void json_has_both_moments_and_merged_histograms(void **state)
{
    struct profile *profile = *state;
    add_waste(profile);
    const struct bar bars[] = {{{1}, HISTOGRAM_SIZE, 32, 32, 10}, {{2}, HISTOGRAM_SIZE, 40, 48, 1}};
    g_array_append_vals(profile->bars, bars, G_N_ELEMENTS(bars));
    profile_site(profile, bars[0].site)->account.allocations = 10;
    g_autofree char *text =
        sketch_report(report_json, profile, (struct report_options){.by = BY_PROCESS});
    assert_has(text, "\"releasable\": 777");
    assert_has(text, "\"peak\": {\"pinned\": 600, \"pinning_blocks\": 3, \"pinning_bytes\": 100, "
                     "\"untouched\": 8192, \"untouched_blocks\": 2}");
    assert_has(text, "\"untouched\": 4096, \"untouched_blocks\": 1}}");
    assert_has(text, "\"bars\": [{\"least\": 32, \"most\": 48, \"blocks\": 11}]");
}

static void what_was_not_measured_is_absent(void **state)
{
    struct profile *profile = *state;
    add_waste(profile);
    struct process_id child = sketch_process(profile, first, ORIGIN_FORKED, "./app");
    sketch_site(profile, "main|work", 5)->process = child;
    g_autofree char *text = sketch_report(
        report_json, profile,
        (struct report_options){.selection.processes = (const bool[]){false, false, true}});
    assert_has(text, "work");
    assert_lacks(text, "pinned");
    assert_lacks(text, "short_lived");
    assert_false(selection_has_metric(&(struct selection){profile, .space = SPACE_MAPPED},
                                      METRIC_UNTOUCHED));
}

static void a_gate_judges_waste_only_on_request_and_only_if_measured(void **state)
{
    void *unmeasured = NULL;
    sketch_setup(&unmeasured);
    add_waste(*state);
    struct subject subject = {{.profile = *state}, "new.heap"};
    struct subject old = {{.profile = unmeasured}, "old.heap"};
    struct error error;
    struct budget budget = {0};
    assert_true(budget_check_baseline(&budget, &old, &error));
    g_autoptr(GArray) usual = budget_judge(&budget, &subject, &subject, &error);
    assert_int_equal(usual->len, 2);

    budget = (struct budget){.chooses_compared = true, .compared[METRIC_PINNED] = true};
    assert_false(budget_check_baseline(&budget, &old, &error));
    assert_has(error.message, "old.heap: cannot be judged on pinned");
    assert_null(budget_judge(&budget, &old, &subject, &error));

    budget = (struct budget){.limited[METRIC_UNTOUCHED] = true, .limits[METRIC_UNTOUCHED] = 8191};
    assert_null(budget_judge(&budget, &old, NULL, &error));
    g_autoptr(GArray) limited = budget_judge(&budget, &subject, NULL, &error);
    assert_false(verdicts_pass(limited));

    struct site *large = sketch_site(*state, "main|work", 8 << 20);
    large->process = sketch_process(*state, first, ORIGIN_FORKED, "./worker");
    assert_null(budget_judge(&budget, &subject, NULL, &error));
    assert_has(error.message, "not measured at the exit of");
    sketch_teardown(&unmeasured);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(each_list_is_from_its_worse_moment_and_says_which),
        SKETCH_TEST(the_other_moment_can_be_chosen),
        SKETCH_TEST(json_has_both_moments_and_merged_histograms),
        SKETCH_TEST(what_was_not_measured_is_absent),
        SKETCH_TEST(a_gate_judges_waste_only_on_request_and_only_if_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The formats that programs read: folded stacks and JSON. */
#include "support/sketch.h"

#include <jansson.h>
#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static json_t *json_report(const struct profile *profile, struct report_options options)
{
    g_autofree char *text = sketch_report(report_json, profile, options);
    json_error_t error;
    json_t *report = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!report)
        fail_msg("%s in:\n%s", error.text, text);
    return report;
}

static uint64_t member(const json_t *object, const char *name)
{
    assert_true(json_is_integer(json_object_get(object, name)));
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

static void folded_stacks_keep_every_frame_and_nothing_else(void **state)
{
    sketch_site(*state, "_start|main@m.c:1|+f(int)@m.c:2|f(int)@m.c:3|xmalloc", 5);
    sketch_site(*state, "_start|main@m.c:7|f(int)@m.c:8|f(int)@m.c:9|xmalloc", 6);
    sketch_site(*state, "_start|/lib/libz.so!?|fill<[u8; 4]>\n", 7);
    sketch_site(*state, "_start|gone", 0);
    g_autofree char *text = sketch_report(report_folded, *state, (struct report_options){0});
    assert_string_equal(text, "_start;main;f(int);f(int);xmalloc 11\n"
                              "_start;libz.so+0x100b;fill<[u8, 4]>\\x0a 7\n");
}

static void json_is_valid_whatever_the_bytes(void **state)
{
    sketch_site(*state, "bad\xff\"\033@\xc0.c:1", 5);
    profile_note(*state, (struct process_id){0}, true, "\xfe");
    json_t *report = json_report(*state, (struct report_options){0});
    json_t *entry = json_array_get(json_object_get(report, "entries"), 0);
    assert_string_equal(json_string_value(json_object_get(entry, "function")), "bad\uFFFD\"\033");
    assert_true(json_is_false(json_object_get(report, "complete")));
    json_decref(report);
}

enum { PROCESSES = 3, SITES = 300 };

/* What the reports must say, kept without any of their code. */
struct model {
    GHashTable *live_by_stack;
    uint64_t peaks[PROCESSES], live;
};

static void add_random_site(struct profile *profile, GRand *random, struct model *model)
{
    static const char *const names[] = {"a", "b", "c", "xmalloc", "std::f()", "_start"};
    g_autoptr(GString) stack = g_string_new(NULL);
    GString *folded = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 1, 7); left > 0; left--) {
        const char *name = names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))];
        const char *joint = g_rand_boolean(random) ? "|" : "|+";
        g_string_append_printf(stack, "%s%s@%c.c:%d", stack->len ? joint : "", name, name[0],
                               g_rand_int_range(random, 1, 3));
        g_string_append_printf(folded, "%s%s", folded->len ? ";" : "", name);
    }
    struct site *site = sketch_site(profile, stack->str, g_rand_int_range(random, 1, 1000));
    site->process.index = g_rand_int_range(random, 1, PROCESSES + 1);
    site->account.peak = g_rand_int_range(random, 0, 3) * site->account.live;
    model->peaks[site->process.index - 1] += site->account.peak;
    model->live += site->account.live;
    gsize before = GPOINTER_TO_SIZE(g_hash_table_lookup(model->live_by_stack, folded->str));
    g_hash_table_insert(model->live_by_stack, g_string_free(folded, FALSE),
                        GSIZE_TO_POINTER(before + site->account.live));
}

static void check_folded(const struct profile *profile, const struct model *model)
{
    g_autofree char *text =
        sketch_report(report_folded, profile, (struct report_options){.metric = METRIC_LIVE});
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    assert_int_equal(g_strv_length(lines), g_hash_table_size(model->live_by_stack));
    for (char **line = lines; *line; line++) {
        char *space = strrchr(*line, ' ');
        *space = '\0';
        assert_int_equal(g_ascii_strtoull(space + 1, NULL, 10),
                         GPOINTER_TO_SIZE(g_hash_table_lookup(model->live_by_stack, *line)));
    }
}

static void check_entries(const struct profile *profile, enum metric metric, enum grouping by,
                          uint64_t expected)
{
    json_t *report =
        json_report(profile, (struct report_options){.metric = metric, .by = by, .top = 5});
    assert_int_equal(member(json_object_get(report, "totals"), metric_names[metric]), expected);
    json_t *entries = json_object_get(report, "entries");
    uint64_t sum = member(json_object_get(report, "omitted"), "value");
    uint64_t previous = UINT64_MAX;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        uint64_t value = member(json_array_get(entries, i), "value");
        assert_in_range(value, 1, previous);
        assert_int_equal(value, member(json_array_get(entries, i), metric_names[metric]));
        sum += previous = value;
    }
    assert_int_equal(sum, expected);
    json_decref(report);
}

static void every_grouping_adds_up_to_the_models_totals(void **state)
{
    struct profile *profile = *state;
    for (int i = 1; i < PROCESSES; i++)
        sketch_process(profile, (struct process_id){1}, ORIGIN_FORKED, "./app");
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct model model = {.live_by_stack = stacks};
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < SITES; i++)
            add_random_site(profile, random, &model);
        check_folded(profile, &model);
        uint64_t largest = MAX(model.peaks[0], model.peaks[1]);
        for (enum grouping by = BY_STACK; by <= BY_PROCESS; by++) {
            check_entries(profile, METRIC_LIVE, by, model.live);
            if (by != BY_PROCESS)
                check_entries(profile, METRIC_PEAK, by, MAX(largest, model.peaks[2]));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(folded_stacks_keep_every_frame_and_nothing_else),
        SKETCH_TEST(json_is_valid_whatever_the_bytes),
        SKETCH_TEST(every_grouping_adds_up_to_the_models_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

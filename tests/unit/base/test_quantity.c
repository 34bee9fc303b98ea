/* Sizes, counts, percentages and durations are read as people type them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

#include "base/clock.h"
#include "base/quantity.h"

typedef bool parser(const char *flag, const char *text, uint64_t *value, struct error *error);

static void reads(parser *parse, const char *text, uint64_t expected)
{
    struct error error = {0};
    uint64_t value = 1;
    if (!parse("--flag", text, &value, &error))
        fail_msg("%s", error.message);
    assert_int_equal(value, expected);
}

static void refuses(parser *parse, const char *texts)
{
    g_auto(GStrv) each = g_strsplit(texts, "|", -1);
    for (char **text = each; *text; text++) {
        struct error error = {0};
        uint64_t value = 0;
        if (parse("--flag", *text, &value, &error))
            fail_msg("'%s' was taken", *text);
        assert_true(g_str_has_prefix(error.message, "--flag"));
    }
}

static void sizes_are_read_in_every_usual_spelling(void **state G_GNUC_UNUSED)
{
    const char *spellings[] = {"200M",  "200 MiB",  "200mb",       " 200 m\r\n",
                               "200Mi", "204,800K", "209_715_200", "200\u00a0MB"};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        reads(quantity_size, spellings[i], 200 << 20);
    reads(quantity_size, "1.5g", 3 << 29);
    reads(quantity_size, ".5k", 512);
    reads(quantity_size, "0", 0);
    reads(quantity_size, "18446744073709551615", UINT64_MAX);
    refuses(quantity_size, "|M|-1|1,5G|0,500G|1.5|1.2.3M|5%|1M2K|2 0|16E|1e3|0x10|0 cats|\xff");
}

static void counts_use_powers_of_a_thousand(void **state G_GNUC_UNUSED)
{
    reads(quantity_count, "2.5M", 2500000);
    reads(quantity_count, "38,114,020", 38114020);
    refuses(quantity_count, "1.5|3MiB|many|18446744073709551616");
}

static void durations_add_their_terms(void **state G_GNUC_UNUSED)
{
    reads(quantity_duration, "30", 30 * SECOND_NS);
    reads(quantity_duration, "0.25", 250 * MILLISECOND_NS);
    reads(quantity_duration, "3.20 ms", 3200000);
    reads(quantity_duration, "1H30m", 5400 * SECOND_NS);
    reads(quantity_duration, "12 min 5 s", 725 * SECOND_NS);
    refuses(quantity_duration, "|s|1m30|1 2s|-5s|1:30|999999d");
}

static void a_percentage_needs_its_sign_unless_zero(void **state G_GNUC_UNUSED)
{
    struct error error = {0};
    double percent = 1;
    assert_true(quantity_percent("--flag", "0.5 %", &percent, &error) && percent == 0.5);
    assert_true(quantity_percent("--flag", "0", &percent, &error) && percent == 0);
    assert_false(quantity_percent("--flag", "0.05", &percent, &error));
    assert_string_equal(error.message, "--flag takes a percentage such as 5% or 0.5%, not '0.05'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_every_usual_spelling),
        cmocka_unit_test(counts_use_powers_of_a_thousand),
        cmocka_unit_test(durations_add_their_terms),
        cmocka_unit_test(a_percentage_needs_its_sign_unless_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

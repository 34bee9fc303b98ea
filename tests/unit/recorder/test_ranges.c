/* The set of mapped ranges, against an array with a cell for each address. */
#include "recorder/accounting/ranges.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ADDRESSES = 2000, ROUNDS = 20000 };

/* Each range's site is also its serial. */
static uint32_t sites[ADDRESSES + 2];

static void cut_and_compare(struct ranges *ranges, struct range window, uint32_t serial)
{
    struct range rest = window;
    for (struct range_cut cut; ranges_cut(ranges, rest, serial, &cut); rest.end = cut.range.start) {
        assert_true(cut.site <= serial);
        assert_true(cut.range.start >= rest.start && cut.range.end <= rest.end);
        assert_int_equal(cut.remnants, (sites[cut.range.start - 1] == cut.site) +
                                           (sites[cut.range.end] == cut.site));
        for (uintptr_t at = cut.range.start; at < cut.range.end; at++) {
            assert_int_equal(sites[at], cut.site);
            sites[at] = 0;
        }
    }
    for (uintptr_t at = window.start; at < window.end; at++)
        assert_true(sites[at] == 0 || sites[at] > serial);
}

static void random_histories_match_the_model(void **state)
{
    (void)state;
    unsigned seed = 7;
    struct ranges ranges = {0};
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        uintptr_t start = 1 + rand_r(&seed) % (ADDRESSES - 50);
        struct range range = {start, start + 1 + rand_r(&seed) % 50};
        if (rand_r(&seed) % 3 == 0) {
            cut_and_compare(&ranges, range, round > 60 ? round - rand_r(&seed) % 60 : round);
            continue;
        }
        cut_and_compare(&ranges, range, round);
        assert_true(ranges_insert(&ranges, range, round, round));
        for (uintptr_t at = range.start; at < range.end; at++)
            sites[at] = round;
    }
    assert_true(ranges.used <= ADDRESSES);
    cut_and_compare(&ranges, (struct range){1, ADDRESSES + 1}, ROUNDS);
    assert_int_equal(ranges.root, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_histories_match_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

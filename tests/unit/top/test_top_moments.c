/* The series behind top's graphs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "top/moments.h"

static void a_week_of_readings_keeps_its_whole_span_and_its_spike(void **state)
{
    enum { WEEK = 7 * 24 * 3600, SPIKE_AT = 1001, SPIKE = 10 * WEEK };
    (void)state;
    g_autoptr(GArray) moments = g_array_new(FALSE, FALSE, sizeof(struct moment));
    for (uint64_t i = 1; i <= WEEK; i++)
        moments_add(moments, (struct moment){i * SECOND_NS, i == SPIKE_AT ? SPIKE : i, i});

    assert_in_range(moments->len, MOST_MOMENTS / 4, MOST_MOMENTS);
    struct moment before = {0};
    uint64_t highest = 0;
    for (uint32_t i = 0; i < moments->len; i++) {
        struct moment moment = g_array_index(moments, struct moment, i);
        assert_in_range(moment.elapsed_ns - before.elapsed_ns, 1, WEEK / 500 * SECOND_NS);
        highest = MAX(highest, moment.heap);
        before = moment;
    }
    assert_int_equal(highest, SPIKE);
    assert_int_equal(before.resident, WEEK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_week_of_readings_keeps_its_whole_span_and_its_spike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

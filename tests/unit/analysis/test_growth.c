/* Growth is told from warm-up, sawteeth and noise, on series whose shape is known. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "analysis/growth/trend.h"
#include "base/clock.h"
#include "profile/history.h"

enum { POINTS = 80, MEGA = 1000000 };

/* `x` runs from 0 to 1 in 80 seconds. */
typedef double shape(double x, double parameter);

static struct trend trend_of(shape *function, double parameter, size_t points)
{
    uint64_t times_ns[POINTS], live[POINTS];
    for (size_t i = 0; i < points; i++) {
        times_ns[i] = (i + 1) * POINTS * SECOND_NS / points;
        live[i] = (uint64_t)(MEGA * function((double)(i + 1) / (double)points, parameter));
    }
    return trend_of_series(times_ns, live, points);
}

static bool grows(struct trend trend)
{
    return trend.gain && !trend.levelled;
}

static double line(double x, double base)
{
    return base + x;
}

static double late_start(double x, double start)
{
    return 5 + fmax(0, x - start);
}

static double stairs(double x, double steps)
{
    return floor(x * steps);
}

static double plateau(double x, double start)
{
    return fmin(x, start);
}

static double saturation(double x, double speed)
{
    return 1 - exp(-x * speed);
}

static double sawtooth(double x, double teeth)
{
    return fmod(x * teeth, 1);
}

static double leaking_sawtooth(double x, double teeth)
{
    return sawtooth(x, teeth) + 3 * x;
}

static double torn_down(double x, double start)
{
    return x <= start ? x : start * (1 - x) / (1 - start);
}

static double spiked(double x, double start)
{
    return x + (x > start && x < start + 0.05 ? 5 : 0);
}

static double noise(double x, double slope)
{
    return 10 + slope * x + g_random_double();
}

static void steady_growth_has_its_rate_whatever_it_started_from(void **state G_GNUC_UNUSED)
{
    for (int power = 0; power < 5; power++) {
        struct trend trend = trend_of(line, pow(10, power), POINTS);
        assert_in_range(llround(trend_rate(&trend)), MEGA / POINTS - 1, MEGA / POINTS + 1);
        assert_false(trend.freed);
    }
}

static void late_stepwise_and_hidden_growth_is_found(void **state G_GNUC_UNUSED)
{
    for (int percent = 5; percent <= 70; percent += 5)
        assert_true(grows(trend_of(late_start, percent / 100.0, POINTS)));
    for (int count = 7; count < 20; count++) {
        assert_true(grows(trend_of(stairs, count + 0.5, POINTS)));
        assert_true(grows(trend_of(leaking_sawtooth, count + 0.3, POINTS)));
    }
    for (int i = 0; i < 100; i++)
        assert_true(grows(trend_of(noise, 5, POINTS)));
}

static void late_growth_has_its_own_start_and_rate(void **state G_GNUC_UNUSED)
{
    for (uint64_t second = 32; second <= 56; second += 4) {
        struct trend trend = trend_of(late_start, (double)second / POINTS, POINTS);
        assert_in_range(trend.since_ns, (second - 2) * SECOND_NS, second * SECOND_NS);
        assert_in_range(llround(trend_rate(&trend)), MEGA / POINTS * 98 / 100, MEGA / POINTS + 1);
    }
    assert_int_equal(trend_of(stairs, 7.5, POINTS).since_ns, trend_of(line, 1, POINTS).since_ns);
}

static void growth_that_stopped_says_when(void **state G_GNUC_UNUSED)
{
    for (uint64_t second = 8; second <= 70; second += 2) {
        struct trend trend = trend_of(plateau, (double)second / POINTS, POINTS);
        assert_true(trend.gain && trend.stopped);
        assert_int_equal(trend.until_ns, second * SECOND_NS);
        assert_int_equal(trend.levelled, second <= POINTS / 2);
    }
}

static void warm_up_and_sawteeth_are_not_growth(void **state G_GNUC_UNUSED)
{
    for (int speed = 3; speed < 30; speed++)
        assert_true(trend_of(saturation, speed, POINTS).levelled);
    for (int tenths = 15; tenths < 700; tenths++)
        if (grows(trend_of(sawtooth, tenths / 10.0, POINTS)))
            fail_msg("%d tenths of teeth grow", tenths);
}

static void noise_is_not_growth_even_among_thousands_of_sites(void **state G_GNUC_UNUSED)
{
    for (int i = 0; i < 20000; i++)
        assert_false(grows(trend_of(noise, 0, i % 2 ? POINTS : POINTS / 2)));
}

static double leak_of_four_teeth(double x, double teeth)
{
    return sawtooth(x, teeth) + 4 * x;
}

static double doubling(double x, double scale)
{
    return exp2(ceil(log2(x * scale)));
}

/* Takes ticks at uneven times, as a supervisor does, and keeps what a history would. */
static struct trend trend_as_recorded(shape *function, double parameter)
{
    double life_ns = pow(10, g_random_double_range(9, 14));
    double unit = pow(10, g_random_double_range(3, 9)), base = g_random_int_range(0, MEGA);
    struct history history;
    history_init(&history, (struct process_id){1});
    for (uint64_t now = 0, end = (uint64_t)life_ns; now < end;) {
        now = MIN(end, MAX(now + MILLISECOND_NS, history_due_ns(&history)) +
                           (uint64_t)(g_random_double() * (double)now / 100));
        history_set(&history, 1,
                    (uint64_t)(base + unit * function((double)now / life_ns, parameter)));
        history_end_tick(&history, now);
        history_thin(&history, HISTORY_MOST_TICKS);
    }
    history_thin(&history, HISTORY_KEPT_TICKS);
    assert_in_range(history.ticks, HISTORY_KEPT_TICKS / 2, HISTORY_KEPT_TICKS);
    assert_in_range(history.rows->len, 1, 2 * HISTORY_KEPT_TICKS);
    uint64_t times_ns[HISTORY_KEPT_TICKS], live[HISTORY_KEPT_TICKS], sum = 0, count = 0;
    for (uint32_t i = 0; i < history.rows->len; i++) {
        struct history_row row = g_array_index(history.rows, struct history_row, i);
        sum += row.site.index ? row.change : 0;
        if (!row.site.index) {
            times_ns[count] = row.elapsed_ns;
            live[count++] = sum;
        }
    }
    assert_int_equal(sum, g_array_index(history.live, uint64_t, 1));
    history_deinit(&history);
    return trend_of_series(times_ns, live, count);
}

static void the_verdict_follows_the_shape_at_any_length_and_size(void **state G_GNUC_UNUSED)
{
    static const struct {
        shape *function;
        double least, most;
        bool grows, stopped;
    } shapes[] = {
        {line, 0, 100, true, false},       {late_start, 0, 0.7, true, false},
        {stairs, 7, 40, true, false},      {leak_of_four_teeth, 7, 20, true, false},
        {noise, 5, 20, true, false},       {plateau, 0.55, 0.8, true, true},
        {plateau, 0, 0.45, false, false},  {saturation, 3, 30, false, false},
        {sawtooth, 1.5, 12, false, false}, {noise, 0, 0.001, false, false},
        {doubling, 64, 4096, true, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        for (int round = 0; round < 200; round++) {
            double parameter = g_random_double_range(shapes[i].least, shapes[i].most);
            struct trend trend = trend_as_recorded(shapes[i].function, parameter);
            if (grows(trend) != shapes[i].grows ||
                (grows(trend) && trend.stopped != shapes[i].stopped))
                fail_msg("shape %zu with %f: gain %d, levelled %d, stopped %d", i, parameter,
                         trend.gain > 0, trend.levelled, trend.stopped);
        }
    }
}

static void what_is_freed_at_shutdown_still_grew(void **state G_GNUC_UNUSED)
{
    struct trend trend = trend_of(torn_down, 0.9, POINTS);
    assert_true(trend.freed);
    assert_int_equal(trend.until_ns, 72 * SECOND_NS);
    assert_in_range(llround(trend_rate(&trend)), MEGA / POINTS - 1, MEGA / POINTS + 1);
}

static void a_late_spike_is_no_teardown(void **state G_GNUC_UNUSED)
{
    struct trend trend = trend_of(spiked, 0.85, POINTS);
    assert_false(trend.freed);
    assert_in_range(trend.gain, 0, MEGA);
}

int main(void)
{
    g_random_set_seed(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_growth_has_its_rate_whatever_it_started_from),
        cmocka_unit_test(late_stepwise_and_hidden_growth_is_found),
        cmocka_unit_test(late_growth_has_its_own_start_and_rate),
        cmocka_unit_test(a_late_spike_is_no_teardown),
        cmocka_unit_test(growth_that_stopped_says_when),
        cmocka_unit_test(the_verdict_follows_the_shape_at_any_length_and_size),
        cmocka_unit_test(warm_up_and_sawteeth_are_not_growth),
        cmocka_unit_test(noise_is_not_growth_even_among_thousands_of_sites),
        cmocka_unit_test(what_is_freed_at_shutdown_still_grew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "analysis/growth/trend.h"

#include "base/clock.h"
#include "profile/history.h"

#define SHORTEST_LASTING_NS (200 * MILLISECOND_NS)

/* Shares of the series' time. */
#define START_UP 0.25
#define TEARDOWN 0.2
#define SHORTEST_CLIMB 0.2
#define HARMLESS_PAUSE 0.08
#define LONGEST_LATE_STOP 0.5

struct series {
    const uint64_t *times_ns, *live;
    size_t count;
    uint64_t floor[TREND_MOST_POINTS]; /* The least that was live from then on. */
};

/* How the floor went up after some point. */
struct climb {
    uint64_t noise;
    size_t start, steps;
    size_t foot, top;     /* The point before the first step, and that of the last. */
    double longest_pause; /* Between two steps. */
};

static double share_between(const struct series *series, size_t first, size_t last)
{
    const uint64_t *times_ns = series->times_ns;
    return (double)(times_ns[last] - times_ns[first]) /
           (double)(times_ns[series->count - 1] - times_ns[0]);
}

/* The last point that is no later. */
static size_t point_at(const struct series *series, double share)
{
    size_t point = 0;
    while (point + 1 < series->count && share_between(series, 0, point + 1) <= share)
        point++;
    return point;
}

static double gain_between(const struct series *series, double from, double to)
{
    return (double)(series->floor[point_at(series, to)] - series->floor[point_at(series, from)]);
}

/* A cache that is emptied at shutdown still grew for as long as the program worked. A late spike is
 * no such thing, since it falls back only to where it began. */
static size_t count_before_teardown(const struct series *series)
{
    const uint64_t *live = series->live;
    size_t first = point_at(series, 1 - TEARDOWN), top = first, last = series->count - 1;
    for (size_t i = first; i <= last; i++)
        top = live[i] >= live[top] ? i : top;
    return live[last] < live[first] - live[first] / 10 ? top + 1 : series->count;
}

/* How far the series stands above its floor, but for spikes in a tenth of the points. */
static uint64_t noise_from(const struct series *series, size_t start)
{
    uint64_t highest[TREND_MOST_POINTS / 10 + 1] = {0}; /* In falling order. */
    size_t spikes = (series->count - start) / 10;
    for (size_t i = start; i < series->count; i++) {
        uint64_t height = series->live[i] - series->floor[i];
        for (size_t rank = 0; rank <= spikes; rank++) {
            uint64_t other = highest[rank];
            highest[rank] = MAX(height, other);
            height = MIN(height, other);
        }
    }
    return highest[spikes];
}

static struct climb climb_from(const struct series *series, double share)
{
    size_t start = point_at(series, share);
    struct climb climb = {.noise = noise_from(series, start), .start = start, .top = start};
    for (size_t i = start + 1; i < series->count; i++) {
        if (series->floor[i] - series->floor[climb.top] <= climb.noise / 3)
            continue;
        if (climb.steps++)
            climb.longest_pause = MAX(climb.longest_pause, share_between(series, climb.top, i));
        else
            climb.foot = i - 1;
        climb.top = i;
    }
    return climb;
}

/* An array that doubles takes most of its steps during start-up. */
static bool has_enough_steps(const struct series *series, struct climb late, struct climb whole)
{
    return late.steps >= TREND_FEWEST_STEPS ||
           (late.steps >= 2 && whole.steps >= TREND_FEWEST_STEPS &&
            gain_between(series, START_UP, 1) >= gain_between(series, 0, START_UP));
}

/* Judges the thirds of a climb that lasts until `end`. The last tooth of a sawtooth lifts the floor
 * by about the noise, which is no gain. One large load in the first third does not hide a steady
 * climb after it. */
static bool levels_off(const struct series *series, struct climb late, double end)
{
    double second = START_UP + (end - START_UP) / 3, third = (second + end) / 2;
    double later_gain = gain_between(series, second, 1);
    if (later_gain <= 1.5 * (double)late.noise)
        return true;
    return later_gain < gain_between(series, START_UP, second) &&
           (climb_from(series, second).steps < TREND_FEWEST_STEPS ||
            gain_between(series, third, 1) < 0.75 * gain_between(series, second, third));
}

static struct trend trend_between(const struct series *series, size_t since, size_t until)
{
    struct trend trend = {.gain = series->floor[until] - series->floor[since],
                          .since_ns = series->times_ns[since],
                          .until_ns = series->times_ns[until],
                          .reached = series->live[until],
                          .ticks = until - since};
    for (size_t i = since; i < until; i++)
        trend.rises += series->live[i + 1] > series->live[i];
    return trend;
}

static struct trend judge(const struct series *series)
{
    struct climb late = climb_from(series, START_UP), whole = climb_from(series, 0);
    size_t last = series->count - 1;
    double idle = share_between(series, late.top, last);
    bool stopped = idle > 2 * late.longest_pause + HARMLESS_PAUSE;
    bool levelled = idle > LONGEST_LATE_STOP || levels_off(series, late, stopped ? 1 - idle : 1);
    if (has_enough_steps(series, late, whole) && !levelled &&
        share_between(series, late.foot, late.top) >= SHORTEST_CLIMB) {
        /* A wait before a late start would lower the rate. One between steps is part of it. */
        bool waited = share_between(series, late.start, late.foot) > 2 * late.longest_pause;
        struct trend trend =
            trend_between(series, waited ? late.foot : late.start, stopped ? late.top : last);
        trend.stopped = stopped;
        return trend;
    }

    size_t until = whole.top;
    while (until > whole.foot + 1 &&
           series->floor[last] - series->floor[until - 1] <= whole.noise + whole.noise / 2)
        until--;
    stopped = share_between(series, until, last) > HARMLESS_PAUSE;
    /* A brief climb that the end cuts off may be a burst like any other. */
    if (whole.steps < TREND_FEWEST_STEPS || (!stopped && !levelled))
        return (struct trend){0};
    struct trend trend = trend_between(series, whole.foot, until);
    trend.stopped = stopped;
    trend.levelled = true;
    return trend;
}

struct trend trend_of_series(const uint64_t *times_ns, const uint64_t *live, size_t count)
{
    if (count < HISTORY_FEWEST_TICKS)
        return (struct trend){0};
    struct series series = {.times_ns = times_ns, .live = live, .count = count};
    series.count = count_before_teardown(&series);
    if (series.count <= TREND_FEWEST_STEPS)
        return (struct trend){0};
    for (size_t i = series.count; i-- > 0;)
        series.floor[i] = i + 1 < series.count ? MIN(live[i], series.floor[i + 1]) : live[i];
    size_t steps = 0;
    for (size_t i = 1; i < series.count; i++)
        steps += series.floor[i] > series.floor[i - 1];
    if (steps < TREND_FEWEST_STEPS)
        return (struct trend){0};
    struct trend trend = judge(&series);
    trend.freed = live[count - 1] < trend.reached / 2;
    return trend;
}

bool trend_is_lasting(const struct trend *trend)
{
    return trend->until_ns - trend->since_ns >= SHORTEST_LASTING_NS;
}

double trend_rate(const struct trend *trend)
{
    if (!trend->gain)
        return 0;
    return (double)trend->gain * SECOND_NS / (double)(trend->until_ns - trend->since_ns);
}

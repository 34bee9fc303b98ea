#include "analysis/growth/trend.h"

#include "base/clock.h"

#include <glib.h>

#define SHORTEST_LASTING_NS (200 * MILLISECOND_NS)

enum {
    PARTS = 5, /* A stretch is judged by the lowest value in each of this many parts. */
    FEWEST_POINTS = 2 * PARTS,
    POINTS_TO_SEE_TEETH = 8 * PARTS,
    TEARDOWN_DIVISOR = 5, /* Clearing up may take this part of the run. */
    PAUSE_DIVISOR = 12,   /* A pause as long as this part of the run means nothing. */
};

struct points {
    const uint64_t *times_ns, *live;
    size_t count;
};

static struct points points_from(struct points points, size_t first)
{
    return (struct points){points.times_ns + first, points.live + first, points.count - first};
}

static uint64_t span_ns(struct points points)
{
    return points.times_ns[points.count - 1] - points.times_ns[0];
}

static size_t start_of_last(struct points points, double share)
{
    uint64_t skipped_ns = (uint64_t)((double)span_ns(points) * (1 - share));
    size_t first = 0;
    while (first + 1 < points.count && points.times_ns[first] - points.times_ns[0] < skipped_ns)
        first++;
    return first;
}

static void find_floors(struct points points, uint64_t floors[PARTS])
{
    for (size_t part = 0; part < PARTS; part++) {
        floors[part] = UINT64_MAX;
        for (size_t i = points.count * part / PARTS; i < points.count * (part + 1) / PARTS; i++)
            floors[part] = MIN(floors[part], points.live[i]);
    }
}

struct shape {
    uint64_t high, deepest_fall;
    uint64_t longest_pause_ns, last_pause_ns; /* Between new highs, and after the last. */
};

static struct shape shape_of(struct points points)
{
    struct shape shape = {.high = points.live[0]};
    uint64_t high_ns = points.times_ns[0];
    for (size_t i = 1; i < points.count; i++) {
        shape.last_pause_ns = points.times_ns[i] - high_ns;
        if (points.live[i] > shape.high) {
            shape.longest_pause_ns = MAX(shape.longest_pause_ns, shape.last_pause_ns);
            shape.last_pause_ns = 0;
            shape.high = points.live[i];
            high_ns = points.times_ns[i];
        }
        shape.deepest_fall = MAX(shape.deepest_fall, shape.high - points.live[i]);
    }
    return shape;
}

/* Zero if the floor ever falls. */
static int count_rises(const uint64_t floors[PARTS])
{
    int rises = 0;
    for (int i = 1; i < PARTS; i++) {
        if (floors[i] < floors[i - 1])
            return 0;
        rises += floors[i] > floors[i - 1];
    }
    return rises;
}

static bool rises_evenly(const uint64_t floors[PARTS])
{
    for (int i = 1; i < PARTS; i++)
        if (floors[i] - floors[i - 1] <= (floors[PARTS - 1] - floors[0]) / (PARTS - 1) / 3)
            return false;
    return true;
}

/* `share` is the stretch's part of the run, and `earlier` what came between warm-up and it. */
static bool keeps_growing(struct points stretch, double share, struct shape earlier)
{
    uint64_t floors[PARTS];
    find_floors(stretch, floors);
    if (count_rises(floors) < PARTS - 2 || floors[PARTS - 1] <= earlier.high)
        return false;

    /* Warm-up stops or slows down, and a shorter stretch sees less of the slowing. */
    struct shape shape = shape_of(stretch);
    uint64_t early = floors[PARTS / 2] - floors[0], late = floors[PARTS - 1] - floors[PARTS / 2];
    if ((double)late < (double)early * (1 - 0.75 * share) ||
        (shape.last_pause_ns / 2 > shape.longest_pause_ns &&
         (double)shape.last_pause_ns > (double)span_ns(stretch) / share / PAUSE_DIVISOR))
        return false;

    uint64_t rise = early + late, noise = MAX(shape.deepest_fall, earlier.deepest_fall);
    return rise / 2 >= noise ||
           (stretch.count >= POINTS_TO_SEE_TEETH && rises_evenly(floors) && rise >= noise / 2);
}

/* By least squares. */
static uint64_t fitted_gain(struct points points)
{
    double mean_ns = 0;
    for (size_t i = 0; i < points.count; i++)
        mean_ns += (double)(points.times_ns[i] - points.times_ns[0]) / (double)points.count;
    double covariance = 0, variance = 0;
    for (size_t i = 0; i < points.count; i++) {
        double offset_ns = (double)(points.times_ns[i] - points.times_ns[0]) - mean_ns;
        covariance += offset_ns * ((double)points.live[i] - (double)points.live[0]);
        variance += offset_ns * offset_ns;
    }
    double gain = covariance / variance * (double)span_ns(points) + 0.5;
    /* A line through a curve can start below zero. */
    return MIN((uint64_t)CLAMP(gain, 0, 0x1p63), shape_of(points).high);
}

static uint32_t count_steps_up(struct points points)
{
    uint32_t steps = 0;
    for (size_t i = 1; i < points.count; i++)
        steps += points.live[i] > points.live[i - 1];
    return steps;
}

/* The wait before a late start would lower the rate, but one between steps belongs to it. */
static struct points without_idle_start(struct points points)
{
    size_t idle = 0;
    while (points.count - idle > FEWEST_POINTS && points.live[idle + 1] <= points.live[0])
        idle++;
    struct points rest = points_from(points, idle);
    uint64_t idle_ns = rest.times_ns[0] - points.times_ns[0];
    return idle_ns / 2 > shape_of(rest).longest_pause_ns ? rest : points;
}

/* A cache that is freed at shutdown still grew for as long as the program worked. */
static size_t count_before_teardown(struct points points)
{
    size_t top = points.count - 1, earliest = start_of_last(points, 1.0 / TEARDOWN_DIVISOR);
    while (top > earliest && points.live[top - 1] >= points.live[top])
        top--;
    while (top + 1 < points.count && points.live[top + 1] == points.live[top])
        top++;
    /* A late spike falls back only to where it began. */
    uint64_t floors[PARTS], last = points.live[points.count - 1];
    find_floors((struct points){points.times_ns, points.live, top + 1}, floors);
    return last < points.live[top] / 2 && last <= floors[PARTS - 1] ? top + 1 : points.count;
}

struct trend trend_of_series(const uint64_t *times_ns, const uint64_t *live, size_t count)
{
    static const double shares[] = {3.0 / 4, 1.0 / 2, 1.0 / 3};
    if (count < FEWEST_POINTS)
        return (struct trend){0};
    struct points run = {times_ns, live, count};
    run.count = count_before_teardown(run);

    size_t warm = start_of_last(run, shares[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        size_t first = start_of_last(run, shares[i]);
        struct shape earlier =
            shape_of((struct points){times_ns + warm, live + warm, first - warm});
        struct points stretch = points_from(run, first);
        if (stretch.count < FEWEST_POINTS || !keeps_growing(stretch, shares[i], earlier))
            continue;
        stretch = without_idle_start(stretch);
        if (fitted_gain(stretch) > 0)
            return (struct trend){fitted_gain(stretch),    stretch.times_ns[0],
                                  times_ns[run.count - 1], live[run.count - 1],
                                  run.count < count,       (uint32_t)stretch.count - 1,
                                  count_steps_up(stretch)};
    }
    return (struct trend){0};
}

void trend_note_kept(struct trend *trend, uint64_t kept)
{
    trend->freed &= kept < trend->reached / 2;
}

bool trend_is_lasting(const struct trend *trend)
{
    return trend->until_ns - trend->since_ns >= SHORTEST_LASTING_NS;
}

bool trend_matters_more(const struct trend *trend, const struct trend *other)
{
    if (other->gain && trend_is_lasting(trend) != trend_is_lasting(other))
        return trend_is_lasting(trend);
    if (other->gain && trend->freed != other->freed)
        return other->freed;
    return trend->gain > other->gain;
}

double trend_rate(const struct trend *trend)
{
    if (!trend->gain)
        return 0;
    return (double)trend->gain * SECOND_NS / (double)(trend->until_ns - trend->since_ns);
}

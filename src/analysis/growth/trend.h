/* The rule for growth, applied to one series of sizes. docs/growth.md gives it in words. */
#ifndef ANALYSIS_GROWTH_TREND_H
#define ANALYSIS_GROWTH_TREND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TREND_MOST_POINTS = 160,
    TREND_FEWEST_STEPS = 4, /* A series that rose less often has no trend. */
};

/* All zeros if the series never grew. */
struct trend {
    uint64_t gain; /* Bytes, */
    uint64_t since_ns, until_ns;
    uint64_t reached;      /* and what was live at the end of that time. */
    bool freed;            /* Most of it went as the process ended. */
    bool stopped;          /* It had ceased to grow before the end, */
    bool levelled;         /* or looks like warm-up: it ceased early, or slowed down sharply. */
    uint32_t ticks, rises; /* The moves from one value to the next in that time, and those up. */
};

/* `times_ns` rise. */
struct trend trend_of_series(const uint64_t *times_ns, const uint64_t *live, size_t count);

/* In a run that is over at once, nearly everything grows. */
bool trend_is_lasting(const struct trend *trend);

/* Bytes a second. */
double trend_rate(const struct trend *trend);

#endif

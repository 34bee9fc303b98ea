/* Tells lasting growth in one series of sizes from warm-up, a sawtooth and noise.
 *
 * docs/growth.md gives the rules in words.
 */
#ifndef ANALYSIS_GROWTH_TREND_H
#define ANALYSIS_GROWTH_TREND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros if the series does not grow. */
struct trend {
    uint64_t gain; /* Bytes, along the line that fits best, */
    uint64_t since_ns, until_ns;
    uint64_t reached;      /* and what was live at the end of that stretch. */
    bool freed;            /* Most of it went as the run ended. */
    uint32_t ticks, rises; /* The stretch's steps from one value to the next, and those upwards. */
};

/* `times_ns` rise. */
struct trend trend_of_series(const uint64_t *times_ns, const uint64_t *live, size_t count);

/* What went with a process that others outlived was not freed. `kept` is what the sites of the
 * series held when their processes ended. */
void trend_note_kept(struct trend *trend, uint64_t kept);

/* In a run that is over at once, nearly everything grows. */
bool trend_is_lasting(const struct trend *trend);

/* Lasting growth comes first, then what was not freed, then the larger gain. */
bool trend_matters_more(const struct trend *trend, const struct trend *other);

/* Bytes a second. */
double trend_rate(const struct trend *trend);

#endif

#include "recorder/sampling.h"

#include "recorder/map.h"
#include "recorder/os.h"

/* Fractions have this many binary places. */
enum { PLACES = 56 };
#define ONE (UINT64_C(1) << PLACES)
#define LN_2 UINT64_C(0xb17217f7d1cf79)

uint64_t sampling_interval;
bool sampling_has_shortcut;

static uint64_t times(uint64_t left, uint64_t right)
{
    return (__uint128_t)left * right >> PLACES;
}

/* -ln(random / 2^64). Squaring doubles a logarithm, which brings out its bits one by one. */
static uint64_t exponential_variate(uint64_t random)
{
    int zeros = __builtin_clzl(random | 1);
    uint64_t mantissa = (random | 1) << zeros >> (63 - PLACES);
    uint64_t log2 = (uint64_t)(zeros + 1) << PLACES;
    for (uint64_t bit = ONE / 2; bit >= ONE >> 24; bit /= 2) {
        mantissa = times(mantissa, mantissa);
        if (mantissa >= 2 * ONE) {
            mantissa /= 2;
            log2 -= bit;
        }
    }
    return times(log2, LN_2);
}

static void draw_distance(void)
{
    /* From the clock each time, so that threads and forked children do not draw alike. */
    uint64_t seed = os_now_ns(CLOCK_MONOTONIC) + tls.bytes_to_sample + (uintptr_t)&tls;
    tls.bytes_to_sample = times(exponential_variate(hash_mix(hash_mix(seed))), sampling_interval);
}

bool sampling_picks(size_t size)
{
    if (!tls.has_drawn) {
        tls.has_drawn = true;
        draw_distance();
    }
    if (sampling_counts_down(size))
        return false;
    draw_distance();
    return true;
}

/* 1 - exp(-x), by the series for x / 64 and six squarings. */
static uint64_t chance_of_a_point(uint64_t x)
{
    uint64_t series = ONE;
    for (uint64_t term = 12; term; term--)
        series = ONE - times(series, x / 64) / term;
    for (int i = 0; i < 6; i++)
        series = times(series, series);
    return ONE - series;
}

struct ledger_amount sampling_estimate(uint64_t size)
{
    enum { CERTAIN_INTERVALS = 24 };
    uint64_t interval = sampling_interval;
    if (!interval)
        return (struct ledger_amount){1, size};
    if (size / interval >= CERTAIN_INTERVALS)
        return (struct ledger_amount){LEDGER_SAMPLED_BLOCK, size};
    uint64_t chance = chance_of_a_point(((__uint128_t)(size + 1) << PLACES) / interval);
    return (struct ledger_amount){
        .blocks = (((__uint128_t)LEDGER_SAMPLED_BLOCK << PLACES) + chance / 2) / chance,
        .bytes = (((__uint128_t)size << PLACES) + chance / 2) / chance,
    };
}

#include "recorder/accounting/sampling.h"

#include "ledger/sample_weight.h"
#include "recorder/support/map.h"
#include "recorder/support/os.h"

#define LN_2 UINT64_C(0xb17217f7d1cf79)

uint64_t sampling_interval;

/* -ln(random / 2^64). Squaring doubles a logarithm, which brings out its bits one by one. */
static uint64_t exponential_variate(uint64_t random)
{
    int zeros = __builtin_clzl(random | 1);
    uint64_t mantissa = (random | 1) << zeros >> (63 - FRACTION_PLACES);
    uint64_t log2 = (uint64_t)(zeros + 1) << FRACTION_PLACES;
    for (uint64_t bit = FRACTION_ONE / 2; bit >= FRACTION_ONE >> 24; bit /= 2) {
        mantissa = fraction_times(mantissa, mantissa);
        if (mantissa >= 2 * FRACTION_ONE) {
            mantissa /= 2;
            log2 -= bit;
        }
    }
    return fraction_times(log2, LN_2);
}

uint64_t sampling_distance(uint64_t random, uint64_t interval)
{
    return fraction_times(exponential_variate(random), interval);
}

static void draw_distance(void)
{
    /* From the clock each time, so that threads and forked children do not draw alike. */
    uint64_t seed = os_now_ns(CLOCK_MONOTONIC) + tls.bytes_to_sample + (uintptr_t)&tls;
    tls.bytes_to_sample = sampling_distance(hash_mix(hash_mix(seed)), sampling_interval);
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

struct ledger_amount sampling_estimate(uint64_t size)
{
    uint64_t interval = sampling_interval;
    return interval ? sample_weight(interval, size)
                    : (struct ledger_amount){.blocks = 1, .bytes = size};
}

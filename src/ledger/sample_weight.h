/* How much a sampled block stands for: itself, times the inverse of its chance to be picked.
 *
 * The recorder's accounts and the leak scan must agree to the byte. The arithmetic is in integers,
 * as the floating-point flags and rounding mode are the program's.
 */
#ifndef LEDGER_SAMPLE_WEIGHT_H
#define LEDGER_SAMPLE_WEIGHT_H

#include "ledger/layout.h"

enum { FRACTION_PLACES = 56 };
#define FRACTION_ONE (UINT64_C(1) << FRACTION_PLACES)

static inline uint64_t fraction_times(uint64_t left, uint64_t right)
{
    return (__uint128_t)left * right >> FRACTION_PLACES;
}

/* 1 - exp(-x), by the series for x / 64 and six squarings. */
static inline uint64_t sample_chance(uint64_t x)
{
    uint64_t series = FRACTION_ONE;
    for (uint64_t term = 12; term; term--)
        series = FRACTION_ONE - fraction_times(series, x / 64) / term;
    for (int i = 0; i < 6; i++)
        series = fraction_times(series, series);
    return FRACTION_ONE - series;
}

/* `interval` is not zero. Its blocks are in parts, LEDGER_SAMPLED_BLOCK to the whole. */
static inline struct ledger_amount sample_weight(uint64_t interval, uint64_t size)
{
    enum { CERTAIN_INTERVALS = 24 };
    if (size / interval >= CERTAIN_INTERVALS)
        return (struct ledger_amount){.blocks = LEDGER_SAMPLED_BLOCK, .bytes = size};
    uint64_t chance = sample_chance(((__uint128_t)(size + 1) << FRACTION_PLACES) / interval);
    return (struct ledger_amount){
        .blocks = (((__uint128_t)LEDGER_SAMPLED_BLOCK << FRACTION_PLACES) + chance / 2) / chance,
        .bytes = (((__uint128_t)size << FRACTION_PLACES) + chance / 2) / chance,
    };
}

#endif

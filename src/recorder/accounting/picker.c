#include "recorder/accounting/picker.h"

#include "ledger/sample_weight.h"
#include "recorder/accounting/sampling.h"
#include "recorder/support/map.h"

enum {
    EXACT_CALLS = 1024,
    STEADY_SPACING = 2048,
    LATE_DIVISOR = 8192,
    LEAST_USUAL_SIZE = 16,
    MOST_USUAL_SIZE = 1 << 16, /* Blocks far larger are worth their share of the cost. */
};

static void let_pass_below(struct picker *picker, int64_t limit)
{
    int64_t whole = picker->left + picker->withheld;
    picker->left = whole < limit ? whole : limit;
    picker->withheld = whole - picker->left;
}

void picker_hold(struct picker *picker)
{
    let_pass_below(picker, 0);
}

void picker_init(struct picker *picker, uint64_t seed, uint64_t head_start)
{
    *picker = (struct picker){.random = hash_mix(seed), .head_start = head_start};
}

/* How many usual sizes lie between points. It soon rises to where the sample costs an instruction
 * or two for each call, and in a long run rises on so that the sample all but stops growing. */
static uint64_t spacing_at(uint64_t calls)
{
    uint64_t early = calls >> 32 ? UINT64_MAX : calls * calls / EXACT_CALLS / EXACT_CALLS;
    uint64_t late = STEADY_SPACING + calls / LATE_DIVISOR;
    return early < late ? early : late;
}

static void update_usual_size(struct picker *picker)
{
    uint64_t calls = picker->calls - picker->calls_at_draw;
    uint64_t bytes = picker->left_at_draw - picker->left - calls * picker->usual_size;
    picker->recent_calls += calls - picker->recent_calls / 4;
    picker->recent_bytes += bytes - picker->recent_bytes / 4;
    uint64_t mean = picker->recent_bytes / (picker->recent_calls ?: 1);
    picker->usual_size = mean < LEAST_USUAL_SIZE  ? LEAST_USUAL_SIZE
                         : mean > MOST_USUAL_SIZE ? MOST_USUAL_SIZE
                                                  : (int64_t)mean;
}

static void draw_point(struct picker *picker)
{
    update_usual_size(picker);
    picker->interval = picker->usual_size * spacing_at(picker->calls + picker->head_start);
    picker->random += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t distance =
        picker->interval ? sampling_distance(hash_mix(hash_mix(picker->random)), picker->interval)
                         : 0;
    picker->left = picker->left_at_draw = (int64_t)distance + 1 - picker->usual_size;
    picker->calls_at_draw = picker->calls;
}

uint64_t picker_weigh(struct picker *picker, size_t size)
{
    let_pass_below(picker, INT64_MAX);
    bool is_picked = !picker_passes(picker, size);
    picker_count(picker, size);
    uint64_t weight = 0;
    if (is_picked) {
        weight = picker->interval
                     ? sample_weight(picker->interval, size + picker->usual_size - 1).blocks
                     : LEDGER_SAMPLED_BLOCK;
        draw_point(picker);
    }
    /* This spares the usual path its tests for a huge block and for a sampled recording. */
    let_pass_below(picker, sampling_interval ? 0 : UINT32_MAX);
    return weight;
}

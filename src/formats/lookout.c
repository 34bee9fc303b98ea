#include "formats/lookout.h"

#include <math.h>

/* A high is forgotten once the run is two to four times as old, so a spike at start-up hides no
 * later growth. */
enum { TICKS_IN_ERA = 70, FEWEST_HIGHS = 3, SCORE_BITS = 48, STEADIEST_TIER = 5 };
#define FADING (23.0F / 24)
#define FAINTEST_RISES 0.25F

struct memory {
    uint64_t highs[2]; /* In this era and the one before. */
    uint64_t effort;   /* So far: see effort_of(). */
    uint64_t idle_ns;  /* The last tick before its first allocation. */
    float rises, gain; /* New highs and their bytes, fading. */
    float recent_effort;
    uint32_t high_count;
};

struct choice {
    struct candidate rising[TIMELINE_RISING], busy[TIMELINE_BUSY];
    uint64_t rising_count, busy_count;
};

void lookout_init(struct lookout *lookout, const struct tally *tally, uint32_t image_index)
{
    *lookout = (struct lookout){.tally = tally,
                                .image_index = image_index,
                                .memories = g_array_new(FALSE, TRUE, sizeof(struct memory))};
}

void lookout_deinit(struct lookout *lookout)
{
    g_clear_pointer(&lookout->memories, g_array_unref);
}

/* Many small blocks and a few large ones both count. */
static uint64_t effort_of(const struct account *total)
{
    return total->allocations + total->allocated / 256;
}

static void remember(struct memory *memory, const struct account *total, bool new_era)
{
    if (new_era) {
        memory->highs[1] = memory->highs[0];
        memory->highs[0] = 0;
    }
    uint64_t high = MAX(memory->highs[0], memory->highs[1]), effort = effort_of(total);
    bool rose = total->live > high;
    memory->highs[0] = MAX(memory->highs[0], total->live);
    memory->high_count += rose;
    memory->rises = memory->rises * FADING + (float)rose;
    memory->gain = memory->gain * FADING + (rose ? (float)(total->live - high) : 0);
    memory->recent_effort =
        memory->recent_effort * FADING + (float)(effort - MIN(effort, memory->effort));
    memory->effort = effort;
}

static uint64_t score_of(float value)
{
    return (uint64_t)fminf(value * 16, (float)(UINT64_C(1) << (SCORE_BITS - 1)));
}

/* Noise sets a new high about once in an era, so steadiness counts before size. */
static uint64_t rising_score(const struct memory *memory)
{
    uint64_t tier = MIN(ilogbf(memory->rises / FAINTEST_RISES), STEADIEST_TIER);
    return tier << SCORE_BITS | score_of(memory->gain);
}

static void look(struct lookout *lookout, const struct timeline_tick *tick, struct choice *choice)
{
    const struct tally *tally = lookout->tally;
    g_array_set_size(lookout->memories, tally->totals->len);
    bool new_era = ++lookout->ticks % TICKS_IN_ERA == 0;
    uint64_t least_sampled = tick->sample_count < TIMELINE_SAMPLES ? 0 : tick->samples[0].score;
    for (uint32_t i = 0; i < tally->totals->len; i++) {
        const struct account *total = &g_array_index(tally->totals, struct account, i);
        struct memory *memory = &g_array_index(lookout->memories, struct memory, i);
        if (tally_space(tally, i) != LEDGER_HEAP || !total->allocations)
            continue;
        if (!memory->effort)
            memory->idle_ns = lookout->latest_ns;
        remember(memory, total, new_era);
        struct candidate candidate = {lookout->image_index, i + 1, score_of(memory->recent_effort)};
        choice->busy_count =
            shortlist_offer(choice->busy, choice->busy_count, TIMELINE_BUSY, candidate);
        if (total->live > least_sampled || memory->high_count < FEWEST_HIGHS ||
            memory->rises < FAINTEST_RISES)
            continue;
        candidate.score = rising_score(memory);
        choice->rising_count =
            shortlist_offer(choice->rising, choice->rising_count, TIMELINE_RISING, candidate);
    }
    lookout->latest_ns = tick->elapsed_ns;
}

static const struct lookout *lookout_of(const GPtrArray *lookouts, struct candidate candidate)
{
    struct lookout **lookout = (struct lookout **)lookouts->pdata;
    while ((*lookout)->image_index != candidate.image)
        lookout++;
    return *lookout;
}

static const struct account *total_of(const struct lookout *lookout, struct candidate candidate)
{
    return &g_array_index(lookout->tally->totals, struct account, candidate.site - 1);
}

static void add_sample(struct timeline_tick *tick, struct candidate sample)
{
    for (uint64_t i = 0; i < tick->sample_count; i++)
        if (tick->samples[i].site == sample.site && tick->samples[i].image == sample.image)
            return;
    tick->samples[tick->sample_count++] = sample;
}

void lookouts_add_samples(GPtrArray *lookouts, struct timeline_tick *tick)
{
    struct choice choice = {0};
    for (uint32_t i = 0; i < lookouts->len; i++)
        look(lookouts->pdata[i], tick, &choice);
    for (uint64_t i = 0; i < choice.rising_count; i++) {
        struct candidate site = choice.rising[i];
        site.score = total_of(lookout_of(lookouts, site), site)->live;
        add_sample(tick, site);
    }
    for (uint64_t i = 0; i < choice.busy_count; i++) {
        struct candidate site = choice.busy[i];
        const struct lookout *lookout = lookout_of(lookouts, site);
        const struct account *total = total_of(lookout, site);
        tick->busy[tick->busy_count++] = (struct timeline_activity){
            .image = site.image,
            .site = site.site,
            .idle_ns = g_array_index(lookout->memories, struct memory, site.site - 1).idle_ns,
            .counts = {total->allocations, total->allocated, total->temporary}};
    }
}

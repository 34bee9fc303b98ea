#include "formats/folder/site_selector.h"

#include <math.h>

#define FADING (23.0F / 24)
#define FEWEST_RISES 1.5F

/* It is brought up to date only when its site has changed, or may be chosen all the same. */
struct memory {
    uint64_t live;
    uint64_t effort;  /* So far: see effort_of(). */
    uint64_t idle_ns; /* The last tick before its first allocation. */
    float rises;      /* Less its falls, fading. */
    float recent_effort;
    uint32_t tick; /* The one that all this is as of. */
};

struct choice {
    struct candidate rising[TIMELINE_RISING], busy[TIMELINE_BUSY];
    uint64_t rising_count, busy_count;
};

void site_selector_init(struct site_selector *selector, struct meter *meter, uint32_t image_index)
{
    *selector = (struct site_selector){.meter = meter,
                                       .image_index = image_index,
                                       .memories = g_array_new(FALSE, TRUE, sizeof(struct memory))};
}

void site_selector_deinit(struct site_selector *selector)
{
    g_clear_pointer(&selector->memories, g_array_unref);
}

/* Many small blocks and a few large ones both count. */
static uint64_t effort_of(struct timeline_counts counts)
{
    return counts.allocations + counts.allocated / 256;
}

static void remember(struct memory *memory, uint32_t tick, uint64_t live, uint64_t effort)
{
    uint32_t ticks = tick - memory->tick;
    float fading = ticks == 1 || !memory->effort ? FADING : powf(FADING, (float)ticks);
    memory->rises = memory->rises * fading + (float)((live > memory->live) - (live < memory->live));
    memory->recent_effort =
        memory->recent_effort * fading + (float)(effort - MIN(effort, memory->effort));
    memory->effort = effort;
    memory->live = live;
    memory->tick = tick;
}

static uint64_t score_of(float value)
{
    return (uint64_t)MIN(value * 16, 0x1p62F);
}

static void add_largest(const struct site_selector *selector, struct timeline_tick *tick)
{
    const int64_t *live = (const int64_t *)selector->meter->live->data;
    int64_t least = 0;
    for (uint32_t site = 0, count = selector->meter->live->len; site < count; site++) {
        if (G_LIKELY(live[site] <= least) || meter_space(selector->meter, site) != LEDGER_HEAP)
            continue;
        timeline_tick_offer(tick, (struct candidate){selector->image_index, site + 1, live[site]});
        least = (int64_t)timeline_tick_least(tick);
    }
}

/* Returns NULL if the site has allocated nothing yet. */
static const struct memory *look_at(struct site_selector *selector, uint32_t site)
{
    struct memory *memory = &g_array_index(selector->memories, struct memory, site);
    struct timeline_counts counts = meter_site_counts(selector->meter, site);
    if (!counts.allocations)
        return NULL;
    if (!memory->effort)
        memory->idle_ns = selector->latest_ns;
    remember(memory, selector->ticks, meter_live(selector->meter, site), effort_of(counts));
    return memory;
}

/* Unchanged sites all fade alike, so one that is not among its image's busiest stays outside. */
static void look(struct site_selector *selector, const struct timeline_tick *tick,
                 struct choice *choice)
{
    g_array_set_size(selector->memories, selector->meter->sites->len);
    selector->ticks++;
    g_autoptr(GArray) sites = meter_take_flagged(selector->meter);
    struct candidate busy[TIMELINE_BUSY];
    uint64_t busy_count = 0;
    for (uint32_t i = 0; i < sites->len; i++) {
        uint32_t site = g_array_index(sites, uint32_t, i);
        const struct memory *memory = look_at(selector, site);
        if (!memory)
            continue;
        struct candidate candidate = {selector->image_index, site + 1,
                                      score_of(memory->recent_effort)};
        busy_count = shortlist_offer(busy, busy_count, TIMELINE_BUSY, candidate);
        if (memory->rises < FEWEST_RISES)
            continue;
        meter_flag(selector->meter, site);
        candidate.score = score_of(memory->rises);
        if (memory->live <= timeline_tick_least(tick))
            choice->rising_count =
                shortlist_offer(choice->rising, choice->rising_count, TIMELINE_RISING, candidate);
    }
    for (uint64_t i = 0; i < busy_count; i++) {
        meter_flag(selector->meter, busy[i].site - 1);
        choice->busy_count =
            shortlist_offer(choice->busy, choice->busy_count, TIMELINE_BUSY, busy[i]);
    }
    selector->latest_ns = tick->elapsed_ns;
}

static const struct site_selector *site_selector_of(const GPtrArray *selectors,
                                                    struct candidate candidate)
{
    struct site_selector **selector = (struct site_selector **)selectors->pdata;
    while ((*selector)->image_index != candidate.image)
        selector++;
    return *selector;
}

/* Only a site as large as the least of the largest can be among them. */
static void add_rising(struct timeline_tick *tick, struct candidate sample, uint64_t least)
{
    for (uint64_t i = 0; sample.score == least && i < tick->sample_count; i++)
        if (tick->samples[i].site == sample.site && tick->samples[i].image == sample.image)
            return;
    tick->samples[tick->sample_count++] = sample;
}

void site_selectors_add_samples(GPtrArray *selectors, struct timeline_tick *tick)
{
    for (uint32_t i = 0; i < selectors->len; i++)
        add_largest(selectors->pdata[i], tick);
    uint64_t least = timeline_tick_least(tick);
    struct choice choice = {0};
    for (uint32_t i = 0; i < selectors->len; i++)
        look(selectors->pdata[i], tick, &choice);
    for (uint64_t i = 0; i < choice.rising_count; i++) {
        struct candidate site = choice.rising[i];
        site.score = meter_live(site_selector_of(selectors, site)->meter, site.site - 1);
        add_rising(tick, site, least);
    }
    for (uint64_t i = 0; i < choice.busy_count; i++) {
        struct candidate site = choice.busy[i];
        const struct site_selector *selector = site_selector_of(selectors, site);
        tick->busy[tick->busy_count++] = (struct timeline_activity){
            .image = site.image,
            .site = site.site,
            .idle_ns = g_array_index(selector->memories, struct memory, site.site - 1).idle_ns,
            .counts = meter_site_counts(selector->meter, site.site - 1)};
    }
}

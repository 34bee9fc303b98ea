#include "analysis/crowd.h"

#include "profile/window.h"

enum {
    WARM_UP_DIVISOR = 4, /* No trend starts in this first part of the time. */
    STEP_DIVISOR = 10,   /* A stack with this part of the crowd's rise would be a step in it. */
    LEAST_OF_HEAP_DIVISOR = 100,
};

/* What one clock's ticks show of a site. */
struct sighting {
    uint64_t highest;
    uint32_t count; /* Among the moments that need samples. */
};

struct survey {
    const struct history *history;
    const struct history_clock *clock;
    const struct profile *profile;
    GHashTable *sightings; /* By site id. */
    uint32_t *needs;       /* By process id: the moments in its life that need samples. */
    uint64_t largest;      /* That a stack of the crowd may be. */
    uint64_t live[HISTORY_MOST_MOMENTS];
};

static void survey_deinit(struct survey *survey)
{
    g_hash_table_unref(survey->sightings);
    g_free(survey->needs);
}

static bool needs_samples(const struct history_clock *clock, size_t moment)
{
    uint64_t span_ns = clock->times_ns[clock->count - 1] - clock->times_ns[0];
    return clock->unsampled[moment] &&
           clock->times_ns[moment] - clock->times_ns[0] >= span_ns / WARM_UP_DIVISOR;
}

static void count_needs(struct survey *survey, size_t moment)
{
    uint64_t time_ns = survey->clock->times_ns[moment];
    for (struct process_id id = {1}; id.index < survey->profile->processes->len; id.index++) {
        struct lifetime life = lives_of_process(survey->profile, id);
        survey->needs[id.index] += life.start_ns <= time_ns && time_ns <= life.end_ns;
    }
}

static void sight(struct survey *survey, size_t moment)
{
    const struct tick *tick = survey->clock->ticks[moment];
    bool needed = needs_samples(survey->clock, moment);
    if (needed)
        count_needs(survey, moment);
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(survey->profile, tick->first_sample + i);
        gpointer key = GUINT_TO_POINTER(sample->site.index);
        struct sighting *sighting = g_hash_table_lookup(survey->sightings, key);
        if (!sighting)
            g_hash_table_insert(survey->sightings, key, sighting = g_new0(struct sighting, 1));
        sighting->highest = MAX(sighting->highest, sample->live);
        sighting->count += needed;
    }
}

static bool is_in_crowd(const struct survey *survey, struct site_id id)
{
    const struct site *site = profile_site(survey->profile, id);
    if (site->space != SPACE_HEAP ||
        !history_clock_follows(survey->history, survey->clock, site->process))
        return false;
    const struct sighting *sighting =
        g_hash_table_lookup(survey->sightings, GUINT_TO_POINTER(id.index));
    return !sighting || (sighting->count < survey->needs[site->process.index] &&
                         sighting->highest <= survey->largest);
}

/* Returns how far the sum's highest value is from its lowest. */
static uint64_t add_up(struct survey *survey)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t moment = 0; moment < survey->clock->count; moment++) {
        const struct tick *tick = survey->clock->ticks[moment];
        uint64_t unsampled = survey->clock->unsampled[moment];
        uint64_t sum = unsampled == HISTORY_UNKNOWN ? 0 : unsampled;
        for (uint32_t i = 0; i < tick->sample_count; i++) {
            const struct sample *sample = profile_sample(survey->profile, tick->first_sample + i);
            sum += is_in_crowd(survey, sample->site) ? sample->live : 0;
        }
        survey->live[moment] = sum;
        low = MIN(low, sum);
        high = MAX(high, sum);
    }
    return high - low;
}

static void survey_init(struct survey *survey, const struct history *history,
                        const struct history_clock *clock, const struct profile *profile)
{
    *survey = (struct survey){.history = history,
                              .clock = clock,
                              .profile = profile,
                              .sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .needs = g_new0(uint32_t, profile->processes->len),
                              .largest = UINT64_MAX};
    for (size_t moment = 0; moment < clock->count; moment++)
        sight(survey, moment);
    survey->largest = add_up(survey) / STEP_DIVISOR;
    add_up(survey);
}

static bool lived_to_see(const struct profile *profile, const struct site *site,
                         const struct trend *trend)
{
    return lives_of_process(profile, site->process).end_ns >= trend->until_ns;
}

/* A peak stands in for what was freed at the end. */
static uint64_t held_by(const struct profile *profile, const struct site *site,
                        const struct trend *trend)
{
    if (!lived_to_see(profile, site, trend))
        return 0;
    return trend->freed && profile_process(profile, site->process)->peak_ns > trend->since_ns
               ? site->account.peak
               : site->account.live;
}

/* What went with a process that others outlived was not freed. */
static bool was_freed(const struct survey *survey, const struct trend *trend)
{
    uint64_t kept = 0;
    for (struct site_id id = {1}; trend->freed && id.index < survey->profile->sites->len;
         id.index++) {
        const struct site *site = profile_site(survey->profile, id);
        if (site->account.live && is_in_crowd(survey, id) &&
            lived_to_see(survey->profile, site, trend))
            kept += site->account.live;
    }
    return trend->freed && kept < trend->reached / 2;
}

static void gather(struct crowd *crowd, const struct survey *survey)
{
    const struct profile *profile = survey->profile;
    g_array_set_size(crowd->members, 0);
    g_free(crowd->has);
    crowd->has = g_new0(bool, profile->sites->len);
    uint64_t total = 0;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        struct crowd_member member = {.site = id, .held = held_by(profile, site, &crowd->trend)};
        if (!member.held || !is_in_crowd(survey, id))
            continue;
        member.nameless = profile->window.to_ns && !g_strcmp0(site->call, WINDOW_REST);
        g_array_append_val(crowd->members, member);
        crowd->has[id.index] = true;
        total += member.held;
    }
    crowd->doubt = survey->live[history_moment_at(survey->clock, crowd->trend.since_ns)] +
                   (total - MIN(total, crowd->trend.reached));
}

static bool lacks_stacks(const struct history_clock *clock)
{
    for (size_t moment = 0; moment < clock->count; moment++)
        if (needs_samples(clock, moment))
            return true;
    return false;
}

void crowd_init(struct crowd *crowd, const struct history *history, const struct profile *profile)
{
    *crowd = (struct crowd){.members = g_array_new(FALSE, FALSE, sizeof(struct crowd_member))};
    for (uint32_t i = 0; i < history->clocks->len; i++) {
        const struct history_clock *clock =
            &g_array_index(history->clocks, struct history_clock, i);
        if (!lacks_stacks(clock))
            continue;
        struct survey survey;
        survey_init(&survey, history, clock, profile);
        struct trend trend = trend_of_series(clock->times_ns, survey.live, clock->count);
        uint64_t heap = clock->ticks[history_moment_at(clock, trend.until_ns)]->heap;
        if (trend.gain > MAX(crowd->trend.gain, heap / LEAST_OF_HEAP_DIVISOR)) {
            trend.freed = was_freed(&survey, &trend);
            crowd->trend = trend;
            crowd->clock = i;
            gather(crowd, &survey);
        }
        survey_deinit(&survey);
    }
}

void crowd_deinit(struct crowd *crowd)
{
    g_clear_pointer(&crowd->members, g_array_unref);
    g_clear_pointer(&crowd->has, g_free);
}

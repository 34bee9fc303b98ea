#include "analysis/growth/crowd.h"

#include "profile/window.h"

enum {
    WARM_UP_DIVISOR = 4, /* No trend starts in this first part of the time. */
    STEP_DIVISOR = 10,   /* A stack with this part of the crowd's rise would be a step in it. */
    LEAST_OF_HEAP_DIVISOR = 100,
};

/* What one clock's ticks show. */
struct survey {
    const struct history *history;
    const struct history_clock *clock;
    const struct profile *profile;
    uint8_t *needs;     /* By process id: the moments in its life that need samples. */
    uint8_t *sightings; /* By site id: those of them that have it. */
    bool *outside;      /* By site id, if it was ever sampled: it is not in the crowd. */
    uint64_t live[HISTORY_MOST_MOMENTS];
};

_Static_assert(HISTORY_MOST_MOMENTS <= UINT8_MAX, "a count of moments fits");

static void survey_deinit(struct survey *survey)
{
    g_free(survey->needs);
    g_free(survey->sightings);
    g_free(survey->outside);
}

static bool needs_samples(const struct history_clock *clock, size_t moment)
{
    uint64_t span_ns = clock->times_ns[clock->count - 1] - clock->times_ns[0];
    return clock->unsampled[moment] &&
           clock->times_ns[moment] - clock->times_ns[0] >= span_ns / WARM_UP_DIVISOR;
}

struct samples {
    const struct sample *at, *end;
};

static struct samples samples_at(const struct survey *survey, size_t moment)
{
    const struct tick *tick = survey->clock->ticks[moment];
    const struct sample *first = profile_sample(survey->profile, tick->first_sample);
    return (struct samples){first, first + tick->sample_count};
}

static void sight(struct survey *survey, size_t moment)
{
    uint64_t time_ns = survey->clock->times_ns[moment];
    uint32_t own = survey->clock->process.index;
    uint32_t limit = own ? own + 1 : survey->profile->processes->len;
    for (struct process_id id = {MAX(own, 1)}; id.index < limit; id.index++) {
        struct lifetime life = lives_of_process(survey->profile, id);
        survey->needs[id.index] += life.start_ns <= time_ns && time_ns <= life.end_ns;
    }
    for (struct samples next = samples_at(survey, moment); next.at != next.end; next.at++)
        survey->sightings[next.at->site.index]++;
}

static void exclude_followed(struct survey *survey, size_t moment)
{
    for (struct samples next = samples_at(survey, moment); next.at != next.end; next.at++) {
        struct process_id process = profile_site(survey->profile, next.at->site)->process;
        survey->outside[next.at->site.index] =
            survey->sightings[next.at->site.index] >= survey->needs[process.index] ||
            !history_clock_follows(survey->history, survey->clock, process);
    }
}

static void exclude_larger(struct survey *survey, size_t moment, uint64_t largest)
{
    for (struct samples next = samples_at(survey, moment); next.at != next.end; next.at++)
        survey->outside[next.at->site.index] |= next.at->live > largest;
}

/* Returns how far the sum's highest value is from its lowest. */
static uint64_t add_up(struct survey *survey)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t moment = 0; moment < survey->clock->count; moment++) {
        uint64_t unsampled = survey->clock->unsampled[moment];
        uint64_t sum = unsampled == HISTORY_UNKNOWN ? 0 : unsampled;
        for (struct samples next = samples_at(survey, moment); next.at != next.end; next.at++)
            sum += survey->outside[next.at->site.index] ? 0 : next.at->live;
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
                              .needs = g_new0(uint8_t, profile->processes->len),
                              .sightings = g_new0(uint8_t, profile->sites->len),
                              .outside = g_new0(bool, profile->sites->len)};
    for (size_t moment = 0; moment < clock->count; moment++)
        if (needs_samples(clock, moment))
            sight(survey, moment);
    for (size_t moment = 0; moment < clock->count; moment++)
        exclude_followed(survey, moment);
    uint64_t largest = add_up(survey) / STEP_DIVISOR;
    for (size_t moment = 0; moment < clock->count; moment++)
        exclude_larger(survey, moment, largest);
    add_up(survey);
}

/* By process id, for g_free(): it is on the clock, and ran when the growth ended. */
static bool *find_present(const struct survey *survey, const struct trend *trend)
{
    bool *present = g_new0(bool, survey->profile->processes->len);
    for (struct process_id id = {1}; id.index < survey->profile->processes->len; id.index++)
        present[id.index] = history_clock_follows(survey->history, survey->clock, id) &&
                            lives_of_process(survey->profile, id).end_ns >= trend->until_ns;
    return present;
}

/* Returns what the members hold together. A peak stands in for what was freed at the end. */
static uint64_t gather(struct crowd *crowd, const struct survey *survey, bool at_peak)
{
    const struct profile *profile = survey->profile;
    g_autofree bool *present = find_present(survey, &crowd->trend);
    g_array_set_size(crowd->members, 0);
    uint64_t total = 0;
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct site *site = profile_site(profile, id);
        uint64_t held =
            at_peak && profile_process(profile, site->process)->peak_ns > crowd->trend.since_ns
                ? site->account.peak
                : site->account.live;
        if (!held || survey->outside[id.index] || site->space != SPACE_HEAP ||
            !present[site->process.index])
            continue;
        bool nameless = profile->window.to_ns && !g_strcmp0(site->call, WINDOW_REST);
        g_array_append_vals(crowd->members,
                            &(struct crowd_member){id, site->process, held, nameless}, 1);
        total += held;
    }
    return total;
}

static void adopt(struct crowd *crowd, struct survey *survey)
{
    struct trend *trend = &crowd->trend;
    uint64_t total = gather(crowd, survey, false);
    trend_note_kept(trend, total);
    if (trend->freed)
        total = gather(crowd, survey, true);
    crowd->doubt = survey->live[history_moment_at(survey->clock, trend->since_ns)] +
                   (total - MIN(total, trend->reached));
    g_free(crowd->outside);
    crowd->outside = g_steal_pointer(&survey->outside);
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
            crowd->trend = trend;
            crowd->clock = i;
            adopt(crowd, &survey);
        }
        survey_deinit(&survey);
    }
}

void crowd_deinit(struct crowd *crowd)
{
    g_clear_pointer(&crowd->members, g_array_unref);
    g_clear_pointer(&crowd->outside, g_free);
}

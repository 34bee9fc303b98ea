#include "analysis/growth/history.h"

#include "profile/ticks.h"

enum { MOST_EVEN_TICKS = 82, EVEN_STEPS = 100 };

bool history_clock_follows(const struct history *history, const struct history_clock *clock,
                           struct process_id process)
{
    return clock->process.index ? process.index == clock->process.index
                                : history->kinds[process.index] == LIFE_SHARED;
}

size_t history_moment_at(const struct history_clock *clock, uint64_t time_ns)
{
    size_t moment = 0;
    while (moment + 1 < clock->count && clock->times_ns[moment + 1] <= time_ns)
        moment++;
    return moment;
}

/* When the last process to end was first seen in exit(), or the lifetime's end. From then on it
 * only waits, for a leak scan or for the kernel, which must not look like a plateau. */
static uint64_t find_exit(const struct profile *profile, struct lifetime lifetime)
{
    uint64_t exit_ns = lifetime.end_ns;
    for (uint32_t i = 1; i < profile->scans->len; i++) {
        const struct scan *scan = profile_scan(profile, i);
        if (scan->at_exit && profile_process(profile, scan->process)->end_ns == lifetime.end_ns)
            exit_ns = MIN(exit_ns, scan->elapsed_ns);
    }
    for (uint32_t i = 1; i < profile->residents->len; i++) {
        const struct resident *seen = profile_resident(profile, i);
        if (seen->at_exit && profile_process(profile, seen->process)->end_ns == lifetime.end_ns)
            exit_ns = MIN(exit_ns, seen->elapsed_ns);
    }
    return exit_ns;
}

/* The ticks that were kept for a short life would give that time too much weight in a long one. */
static void even_out(GPtrArray *ticks)
{
    struct tick **all = (struct tick **)ticks->pdata;
    uint32_t first = ticks->len - 1;
    uint64_t step_ns = (all[first]->elapsed_ns - all[0]->elapsed_ns) / EVEN_STEPS;
    for (uint32_t i = first; i-- > 0;)
        if (all[first]->elapsed_ns - all[i]->elapsed_ns >= step_ns)
            all[--first] = all[i];
    g_ptr_array_remove_range(ticks, 0, first);
}

static void pick_moments(struct history_clock *clock, const struct profile *profile,
                         struct lifetime lifetime, uint64_t exit_ns)
{
    g_autoptr(GPtrArray) ticks = g_ptr_array_new();
    uint64_t earliest_ns = lifetime.start_ns;
    for (uint32_t i = 1; i < profile->ticks->len; i++) {
        struct tick *tick = profile_tick(profile, i);
        if (tick->elapsed_ns >= earliest_ns && tick->elapsed_ns <= lifetime.end_ns &&
            tick->elapsed_ns < UINT64_MAX) {
            g_ptr_array_add(ticks, tick);
            earliest_ns = tick->elapsed_ns < exit_ns ? tick->elapsed_ns + 1 : UINT64_MAX;
        }
    }
    if (ticks->len > MOST_EVEN_TICKS)
        even_out(ticks);
    clock->count = MIN(ticks->len, HISTORY_MOST_MOMENTS);
    for (size_t i = 0; i < clock->count; i++) {
        clock->ticks[i] = ticks->pdata[(i + 1) * ticks->len / clock->count - 1];
        clock->times_ns[i] = clock->ticks[i]->elapsed_ns;
    }
}

static struct history_row *row_of(struct history *history, const struct profile *profile,
                                  GHashTable *numbers, struct site_id site)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GUINT_TO_POINTER(site.index)));
    if (!number) {
        struct history_row row = {.site = site,
                                  .clock = history->clocks->len,
                                  .kept = profile_site(profile, site)->account.live};
        for (size_t i = 0; i < HISTORY_MOST_MOMENTS; i++)
            row.live[i] = HISTORY_UNKNOWN;
        number = g_array_append_val(history->rows, row)->len;
        g_hash_table_insert(numbers, GUINT_TO_POINTER(site.index), GUINT_TO_POINTER(number));
    }
    return &g_array_index(history->rows, struct history_row, number - 1);
}

/* Returns the most that a site which the tick lacks can have had. */
static uint64_t add_samples(struct history *history, const struct profile *profile,
                            const uint32_t *wanted, GHashTable *numbers,
                            const struct history_clock *clock, size_t moment)
{
    const struct tick *tick = clock->ticks[moment];
    uint64_t sampled = 0;
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        sampled += sample->live;
        if (wanted[sample->site.index] &&
            history_clock_follows(history, clock, profile_site(profile, sample->site)->process))
            row_of(history, profile, numbers, sample->site)->live[moment] = sample->live;
    }
    /* Threads' accounts are not read at one instant, so the samples may add up to more. */
    return sampled <= tick->heap ? tick->heap - sampled : HISTORY_UNKNOWN;
}

static void fill_gaps(const struct history_clock *clock, const struct profile *profile,
                      struct history_row *row)
{
    struct lifetime lifetime = lives_of_process(profile, profile_site(profile, row->site)->process);
    size_t first = 0;
    while (first + 1 < clock->count && row->live[first] == HISTORY_UNKNOWN)
        first++;
    uint64_t nearest = row->live[first];
    size_t judged = MAX(first, clock->count / 2), guessed = 0;
    for (size_t i = 0; i < clock->count; i++) {
        uint64_t time_ns = clock->times_ns[i];
        if (row->live[i] != HISTORY_UNKNOWN)
            nearest = row->live[i];
        else if (time_ns < lifetime.start_ns || time_ns > lifetime.end_ns)
            row->live[i] = 0;
        else if (time_ns == profile->duration_ns)
            row->live[i] = row->kept;
        else {
            row->live[i] = clock->unsampled[i] ? nearest : 0;
            guessed += clock->unsampled[i] && i >= judged;
        }
    }
    /* A site that is seen only when it happens to be large would seem to have few, rising values.
     */
    if (guessed * 4 > clock->count - judged)
        for (size_t i = 0; i < clock->count; i++)
            row->live[i] = nearest;
}

static void add_clock(struct history *history, const struct profile *profile,
                      const uint32_t *wanted, struct process_id process, struct lifetime lifetime)
{
    struct history_clock clock = {.process = process};
    pick_moments(&clock, profile, lifetime, find_exit(profile, lifetime));
    if (process.index && clock.count < TICKS_FEWEST_IN_LIFE) {
        history->brief_processes +=
            clock.count && lives_was_cut_short(profile_process(profile, process));
        return;
    }

    uint32_t first = history->rows->len;
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < clock.count; i++)
        clock.unsampled[i] = add_samples(history, profile, wanted, numbers, &clock, i);
    for (uint32_t i = first; i < history->rows->len; i++)
        fill_gaps(&clock, profile, &g_array_index(history->rows, struct history_row, i));
    g_array_append_val(history->clocks, clock);
}

/* A process that no tick sampled is mostly brief and small, so it counts only if no other does. */
static void mark_wanted(const struct profile *profile, const uint32_t *wanted,
                        enum life_kind *kinds)
{
    bool any = false;
    for (uint32_t i = 1; i < profile->samples->len; i++) {
        struct site_id site = profile_sample(profile, i)->site;
        if (wanted[site.index])
            kinds[profile_site(profile, site)->process.index] = LIFE_SHARED;
        any |= wanted[site.index] != 0;
    }
    for (struct site_id id = {1}; !any && id.index < profile->sites->len; id.index++)
        if (wanted[id.index])
            kinds[profile_site(profile, id)->process.index] = LIFE_SHARED;
}

void history_init(struct history *history, const struct profile *profile, const uint32_t *wanted,
                  bool chosen)
{
    enum life_kind *kinds = g_new0(enum life_kind, profile->processes->len);
    *history = (struct history){.clocks = g_array_new(FALSE, FALSE, sizeof(struct history_clock)),
                                .rows = g_array_new(FALSE, FALSE, sizeof(struct history_row)),
                                .kinds = kinds};
    mark_wanted(profile, wanted, kinds);
    struct lifetime all = lives_classify(profile, chosen, kinds);
    add_clock(history, profile, wanted, (struct process_id){0}, all);
    for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
        if (kinds[id.index] == LIFE_OWN)
            add_clock(history, profile, wanted, id, lives_of_process(profile, id));
}

double history_rise(const struct history *history, uint32_t row, const struct trend *trend)
{
    const struct history_clock *clock = history_clock_of(history, row);
    const uint64_t *live = history_row(history, row)->live;
    uint64_t last = live[history_moment_at(clock, trend->until_ns)];
    return (double)(last - MIN(last, live[history_moment_at(clock, trend->since_ns)]));
}

void history_deinit(struct history *history)
{
    g_clear_pointer(&history->clocks, g_array_unref);
    g_clear_pointer(&history->rows, g_array_unref);
    g_clear_pointer(&history->kinds, g_free);
}

#include "analysis/history.h"

#define UNKNOWN UINT64_MAX

struct lifetime {
    uint64_t start_ns, end_ns;
};

static struct lifetime lifetime_of(const struct profile *profile, struct site_id site)
{
    const struct process *process = profile_process(profile, profile_site(profile, site)->process);
    return (struct lifetime){process->start_ns, process->end_ns ? process->end_ns : UINT64_MAX};
}

static struct lifetime find_lifetime(const struct profile *profile, const uint32_t *wanted)
{
    struct lifetime all = {UINT64_MAX, 0};
    for (uint32_t i = 1; i < profile->samples->len; i++) {
        struct site_id site = profile_sample(profile, i)->site;
        if (wanted[site.index]) {
            all.start_ns = MIN(all.start_ns, lifetime_of(profile, site).start_ns);
            all.end_ns = MAX(all.end_ns, lifetime_of(profile, site).end_ns);
        }
    }
    return all;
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

static void pick_moments(struct history *history, const struct profile *profile,
                         struct lifetime lifetime, uint64_t exit_ns, const struct tick **moments)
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
    history->count = MIN(ticks->len, HISTORY_MOST_MOMENTS);
    for (size_t i = 0; i < history->count; i++) {
        moments[i] = ticks->pdata[(i + 1) * ticks->len / history->count - 1];
        history->times_ns[i] = moments[i]->elapsed_ns;
    }
}

static struct history_row *row_of(struct history *history, const struct profile *profile,
                                  GHashTable *numbers, struct site_id site)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GUINT_TO_POINTER(site.index)));
    if (!number) {
        struct history_row row = {.site = site, .kept = profile_site(profile, site)->account.live};
        for (size_t i = 0; i < history->count; i++)
            row.live[i] = UNKNOWN;
        number = g_array_append_val(history->rows, row)->len;
        g_hash_table_insert(numbers, GUINT_TO_POINTER(site.index), GUINT_TO_POINTER(number));
    }
    return &g_array_index(history->rows, struct history_row, number - 1);
}

/* Returns the most that a site which the tick lacks can have had. */
static uint64_t add_samples(struct history *history, const struct profile *profile,
                            const uint32_t *wanted, GHashTable *numbers, const struct tick *tick,
                            size_t moment)
{
    uint64_t sampled = 0;
    for (uint32_t i = 0; i < tick->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, tick->first_sample + i);
        sampled += sample->live;
        if (wanted[sample->site.index])
            row_of(history, profile, numbers, sample->site)->live[moment] = sample->live;
    }
    /* Threads' accounts are not read at one instant, so the samples may add up to more. */
    return sampled <= tick->heap ? tick->heap - sampled : UNKNOWN;
}

static void fill_gaps(const struct history *history, const struct profile *profile,
                      struct history_row *row, const uint64_t *unsampled)
{
    struct lifetime lifetime = lifetime_of(profile, row->site);
    size_t first = 0;
    while (first + 1 < history->count && row->live[first] == UNKNOWN)
        first++;
    uint64_t nearest = row->live[first];
    size_t judged = MAX(first, history->count / 2), guessed = 0;
    for (size_t i = 0; i < history->count; i++) {
        uint64_t time_ns = history->times_ns[i];
        if (row->live[i] != UNKNOWN)
            nearest = row->live[i];
        else if (time_ns < lifetime.start_ns || time_ns > lifetime.end_ns)
            row->live[i] = 0;
        else if (time_ns == profile->duration_ns)
            row->live[i] = row->kept;
        else {
            row->live[i] = unsampled[i] ? nearest : 0;
            guessed += unsampled[i] && i >= judged;
        }
    }
    /* A site that is seen only when it happens to be large would seem to have few, rising values.
     */
    if (guessed * 4 > history->count - judged)
        for (size_t i = 0; i < history->count; i++)
            row->live[i] = nearest;
}

void history_init(struct history *history, const struct profile *profile, const uint32_t *wanted)
{
    history->rows = g_array_new(FALSE, FALSE, sizeof(struct history_row));
    const struct tick *moments[HISTORY_MOST_MOMENTS];
    struct lifetime lifetime = find_lifetime(profile, wanted);
    pick_moments(history, profile, lifetime, find_exit(profile, lifetime), moments);

    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    uint64_t unsampled[HISTORY_MOST_MOMENTS] = {0};
    for (size_t i = 0; i < history->count; i++)
        unsampled[i] = add_samples(history, profile, wanted, numbers, moments[i], i);
    for (uint32_t i = 0; i < history->rows->len; i++)
        fill_gaps(history, profile, &g_array_index(history->rows, struct history_row, i),
                  unsampled);
}

void history_deinit(struct history *history)
{
    g_clear_pointer(&history->rows, g_array_unref);
}

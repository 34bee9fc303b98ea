#include "analysis/growth/series.h"

#include "analysis/growth/sampled_history.h"

struct series_link {
    uint32_t previous; /* The same site's row before. */
    uint32_t tick;     /* Among its process's. */
};

static struct site_id site_of_process_with_most(const struct profile *profile)
{
    g_autofree uint32_t *counts = g_new0(uint32_t, profile->processes->len);
    struct site_id site = {0};
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++)
        if (++counts[profile_site(profile, id)->process.index] >=
            counts[profile_site(profile, site)->process.index])
            site = id;
    return site;
}

/* The changes of a tick that is left out pass to the next one, if there is any. */
static void add_tick(GArray **times, uint64_t time_ns, const struct window *window)
{
    if (window->ticks && (time_ns < window->first_tick_ns || time_ns > window->last_tick_ns))
        return;
    if (!*times)
        *times = g_array_new(FALSE, FALSE, sizeof time_ns);
    uint32_t count = (*times)->len;
    if (!count ||
        (count < TREND_MOST_POINTS && time_ns > g_array_index(*times, uint64_t, count - 1)))
        g_array_append_val(*times, time_ns);
}

void series_table_init(struct series_table *table, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    *table = (struct series_table){.times = g_new0(GArray *, profile->processes->len),
                                   .process_count = profile->processes->len,
                                   .last_rows = g_new0(uint32_t, profile->sites->len + 1)};
    if (profile->history->len > 1) {
        table->rows = g_array_ref(profile->history);
    } else {
        table->rest_site = site_of_process_with_most(profile);
        table->rows = sampled_history(selection, profile_site(profile, table->rest_site)->process);
    }
    table->links = g_new(struct series_link, table->rows->len);
    for (uint32_t i = 1; i < table->rows->len; i++) {
        const struct history_row *row = &g_array_index(table->rows, struct history_row, i);
        GArray **times = &table->times[row->process.index];
        if (!row->site.index) {
            add_tick(times, row->elapsed_ns, &selection->window);
            continue;
        }
        table->links[i] =
            (struct series_link){table->last_rows[row->site.index], *times ? (*times)->len : 0};
        table->last_rows[row->site.index] = i;
    }
}

void series_table_deinit(struct series_table *table)
{
    for (uint32_t i = 0; i < table->process_count; i++)
        g_clear_pointer(&table->times[i], g_array_unref);
    g_clear_pointer(&table->rows, g_array_unref);
    g_free(table->times);
    g_free(table->last_rows);
    g_free(table->links);
}

struct moves series_moves(const struct series_table *table, uint32_t site)
{
    struct moves moves = {0};
    for (uint32_t i = table->last_rows[site]; i; i = table->links[i].previous) {
        bool fell = (int64_t)g_array_index(table->rows, struct history_row, i).change < 0;
        moves.falls += fell;
        moves.rises += !fell;
    }
    return moves;
}

void series_sum(const struct series_table *table, const uint32_t *sites, size_t count,
                uint64_t live[TREND_MOST_POINTS])
{
    memset(live, 0, TREND_MOST_POINTS * sizeof *live);
    for (size_t site = 0; site < count; site++)
        for (uint32_t i = table->last_rows[sites[site]]; i; i = table->links[i].previous)
            if (table->links[i].tick < TREND_MOST_POINTS)
                live[table->links[i].tick] +=
                    g_array_index(table->rows, struct history_row, i).change;
    for (size_t i = 1; i < TREND_MOST_POINTS; i++)
        live[i] += live[i - 1];
}

uint64_t series_rise(const struct series_table *table, uint32_t site, const struct trend *trend)
{
    uint64_t rise = 0;
    for (uint32_t i = table->last_rows[site]; i; i = table->links[i].previous) {
        const struct history_row *row = &g_array_index(table->rows, struct history_row, i);
        const GArray *times = table->times[row->process.index];
        uint32_t tick = table->links[i].tick;
        uint64_t time_ns = tick < times->len ? g_array_index(times, uint64_t, tick) : 0;
        rise += time_ns > trend->since_ns && time_ns <= trend->until_ns ? row->change : 0;
    }
    return (uint64_t)MAX((int64_t)rise, 0);
}

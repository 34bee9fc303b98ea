#include "analysis/growth/sampled_history.h"

#include "analysis/growth/trend.h"
#include "profile/ticks.h"

/* What the ticks' samples say of a site. */
struct sampled {
    struct site_id site;
    uint32_t first_tick, last_tick, sightings;
    uint64_t live, booked;
};

/* Returns the sampled sites, after a placeholder. `places` gets each one's index, by site id. */
static GArray *find_sampled(const struct selection *selection, uint32_t *places)
{
    const struct profile *profile = selection->profile;
    GArray *all = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct sampled)), 1);
    for (uint32_t index = 1; index < selection_ticks(selection)->len; index++) {
        const struct tick *tick = selection_tick(selection, index);
        /* A site that was too small to be sampled did not jump when it first was. */
        bool was_hidden = ticks_unsampled(profile, selection_tick(selection, index - 1));
        for (uint32_t i = 0; i < tick->sample_count; i++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + i);
            struct sampled fresh = {
                .site = sample->site, .first_tick = index, .live = was_hidden ? sample->live : 0};
            if (!places[sample->site.index])
                places[sample->site.index] = g_array_append_val(all, fresh)->len - 1;
            struct sampled *site = &g_array_index(all, struct sampled, places[sample->site.index]);
            site->last_tick = index;
            site->sightings++;
        }
    }
    return all;
}

/* A site that is sampled only when it happens to be large would seem to have few, rising values. */
static bool is_followed(const struct sampled *site)
{
    return site->sightings >= (site->last_tick - site->first_tick + 1) / 4 * 3;
}

static void book(GArray *rows, struct process_id process, struct sampled *site)
{
    struct history_row row = {process, site->site, {site->live - site->booked}};
    if (row.change)
        g_array_append_val(rows, row);
    site->booked = site->live;
}

/* By process id, for g_free(): when it ended, or began to wait for its last scan. */
static uint64_t *find_ends(const struct profile *profile)
{
    uint64_t *ends = g_new(uint64_t, profile->processes->len);
    for (struct process_id id = {0}; id.index < profile->processes->len; id.index++)
        ends[id.index] = profile_process(profile, id)->end_ns ?: UINT64_MAX;
    for (uint32_t i = 1; i < profile->scans->len; i++)
        if (profile_scan(profile, i)->at_exit)
            ends[profile_scan(profile, i)->process.index] = profile_scan(profile, i)->elapsed_ns;
    return ends;
}

/* Where a tick lacks a site that may have been live, the site stays as it was. */
GArray *sampled_history(const struct selection *selection, struct process_id rest_process)
{
    const struct profile *profile = selection->profile;
    GArray *rows = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct history_row)), 1);
    g_autofree uint32_t *places = g_new0(uint32_t, profile->sites->len);
    g_autoptr(GArray) all = find_sampled(selection, places);
    g_autofree uint64_t *ends = find_ends(profile);
    g_autofree uint32_t *seen_at = g_new0(uint32_t, profile->processes->len);
    struct sampled *sites = (struct sampled *)all->data, rest = {.site = {profile->sites->len}};
    uint32_t stride = selection_ticks(selection)->len / TREND_MOST_POINTS + 1;
    for (uint32_t index = 1; index < selection_ticks(selection)->len; index += stride) {
        const struct tick *tick = selection_tick(selection, index);
        for (uint32_t i = ticks_unsampled(profile, selection_tick(selection, index)) ? all->len : 1;
             i < all->len; i++)
            sites[i].live = 0;
        rest.live = tick->heap;
        for (uint32_t i = 0; i < tick->sample_count; i++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + i);
            struct sampled *site = &sites[places[sample->site.index]];
            seen_at[profile_site(profile, sample->site)->process.index] = index;
            site->live = sample->live;
            rest.live -= is_followed(site) ? MIN(rest.live, site->live) : 0;
        }
        for (uint32_t i = 1; i < all->len; i++)
            if (is_followed(&sites[i]))
                book(rows, profile_site(profile, sites[i].site)->process, &sites[i]);
        book(rows, rest_process, &rest);
        for (struct process_id id = {1}; id.index < profile->processes->len; id.index++)
            if (seen_at[id.index] == index ? tick->elapsed_ns <= ends[id.index]
                                           : tick->elapsed_ns == ends[id.index])
                g_array_append_vals(rows, &(struct history_row){id, .elapsed_ns = tick->elapsed_ns},
                                    1);
    }
    return rows;
}

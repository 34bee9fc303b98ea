#include "report/html/ticks.h"

#include "profile/ticks.h"
#include "report/json/values.h"

#include <stdlib.h>

json_t *html_samples(const struct selection *selection, const uint32_t *rows)
{
    const struct profile *profile = selection->profile;
    json_t *lists = json_array();
    for (uint32_t i = 1; i < selection_ticks(selection)->len; i++) {
        const struct tick *tick = selection_tick(selection, i);
        json_t *list = json_array();
        for (uint32_t j = 0; j < tick->sample_count; j++) {
            const struct sample *sample = profile_sample(profile, tick->first_sample + j);
            const struct site *site = profile_site(profile, sample->site);
            uint32_t row = rows[sample->site.index];
            if (row)
                json_array_append_new(
                    list, json_pack("[o o o o o]", json_count(row - 1), json_count(sample->live),
                                    json_count(sample->site.index), json_count(site->process.index),
                                    json_count(site->account.live)));
        }
        json_array_append_new(lists, list);
    }
    return lists;
}

static int largest_first(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return (a->live < b->live) - (a->live > b->live);
}

json_t *html_sample_ceilings(const struct selection *selection)
{
    json_t *list = json_array();
    g_autoptr(GArray) samples = g_array_copy(selection->profile->samples);
    for (uint32_t i = 1; i < selection_ticks(selection)->len; i++) {
        const struct tick *tick = selection_tick(selection, i);
        struct sample *own = &g_array_index(samples, struct sample, tick->first_sample);
        qsort(own, tick->sample_count, sizeof *own, largest_first);
        bool full = tick->sample_count >= TICK_LARGEST_SITES;
        json_array_append_new(list, json_count(full ? own[TICK_LARGEST_SITES - 1].live : 0));
    }
    return list;
}

json_t *html_unsampled(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    g_autofree struct process_id *owners = ticks_find_owners(profile);
    json_t *list = json_array();
    for (uint32_t i = 1; i < selection_ticks(selection)->len; i++) {
        const struct tick *tick = selection_tick(selection, i);
        json_array_append_new(
            list, json_pack("[o o]", json_count(ticks_unsampled(profile, tick)),
                            json_count(owners[ticks_nearest(profile, tick->elapsed_ns)].index)));
    }
    return list;
}

static void add_point(json_t *points, uint64_t elapsed_ns, uint64_t allocated, uint64_t allocations,
                      uint64_t temporary)
{
    json_array_append_new(points,
                          json_pack("[o o o o]", json_count(elapsed_ns), json_count(allocated),
                                    json_count(allocations), json_count(temporary)));
}

/* A site's counts are also known when its process begins and ends. */
static json_t *first_points(const struct profile *profile, struct site_id id)
{
    json_t *points = json_array();
    if (!id.index)
        return points;
    const struct site *site = profile_site(profile, id);
    const struct process *process = profile_process(profile, site->process);
    add_point(points, process->start_ns, 0, 0, 0);
    add_point(points, ticks_end_of(profile, site->process), site->account.allocated,
              site->account.allocations, site->account.temporary);
    return points;
}

json_t *html_progress(const struct profile *profile, const uint32_t *rows)
{
    json_t *list = json_array();
    g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 1; i < profile->activities->len; i++) {
        const struct activity *activity = profile_activity(profile, i);
        uint32_t site = activity->site.index;
        if (site && !rows[site])
            continue;
        json_t *points = g_hash_table_lookup(by_site, GUINT_TO_POINTER(site));
        if (!points) {
            points = first_points(profile, activity->site);
            g_hash_table_insert(by_site, GUINT_TO_POINTER(site), points);
            json_array_append_new(list, json_pack("{so so}", "row",
                                                  site ? json_count(rows[site] - 1) : json_null(),
                                                  "points", points));
        }
        add_point(points, profile_tick(profile, activity->tick)->elapsed_ns, activity->allocated,
                  activity->allocations, activity->temporary);
    }
    return list;
}

#include "formats/log/ticks.h"

#include "formats/folder/timeline.h"

void log_ticks_add_history(struct history *history, const struct profile *profile,
                           uint32_t first_site, uint64_t time)
{
    for (struct site_id id = {first_site}; id.index < profile->sites->len; id.index++)
        history_set(history, id.index, profile_site(profile, id)->account.live);
    history_end_tick(history, time);
    history_thin(history, HISTORY_MOST_TICKS);
}

uint64_t log_ticks_add(GArray *timeline, struct history *history, const struct profile *profile,
                       uint32_t first_site, struct tick now)
{
    struct timeline_tick tick = {.elapsed_ns = now.elapsed_ns,
                                 .heap = now.heap,
                                 .mapped = now.mapped,
                                 .resident = now.resident,
                                 .heap_high = now.heap_high};
    struct candidate busiest[TIMELINE_BUSY];
    for (struct site_id id = {1}; id.index < profile->sites->len; id.index++) {
        const struct account *done = &profile_site(profile, id)->account;
        if (profile_site(profile, id)->space != SPACE_HEAP)
            continue;
        timeline_tick_offer(&tick, (struct candidate){0, id.index, done->live});
        timeline_counts_add(&tick.counts, timeline_counts_of(done));
        tick.busy_count = shortlist_offer(busiest, tick.busy_count, TIMELINE_BUSY,
                                          (struct candidate){0, id.index, done->allocations});
    }
    for (uint32_t i = 0; i < tick.busy_count; i++) {
        const struct site *site = profile_site(profile, (struct site_id){busiest[i].site});
        tick.busy[i] = (struct timeline_activity){.site = busiest[i].site,
                                                  .counts = timeline_counts_of(&site->account)};
    }
    timeline_append(timeline, &tick, &(uint32_t){0});
    log_ticks_add_history(history, profile, first_site, now.elapsed_ns);
    uint64_t wait_ns = now.elapsed_ns / TIMELINE_SEALED + 1;
    return now.elapsed_ns + MIN(wait_ns, UINT64_MAX - now.elapsed_ns);
}

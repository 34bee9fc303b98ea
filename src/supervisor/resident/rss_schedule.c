#include "supervisor/resident/rss_schedule.h"

#include "base/clock.h"
#include "formats/ledger/built_ins.h"
#include "profile/resident.h"
#include "supervisor/resident/breakdown.h"

/* A briefer run is measured just once, at exit. */
#define FIRST_MEASUREMENT_NS (3 * MILLISECOND_NS)

enum {
    REST_PER_COST = 200,
    REST_BEFORE_PLATEAU = 16, /* A peak that has stopped rising may be gone soon. */
    NOTABLE_CHANGE_DIVISOR = 100,
    STALE_DIVISOR = 20, /* A measurement is renewed after this part of the run, changed or not. */
    MOST_FAILURES = 3,
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

/* Zero if the image should not be measured now. */
static uint64_t urgency_of(const struct watcher *watcher, const struct watched *watched,
                           uint64_t now_ns)
{
    const struct image_status *status = watcher_status(watcher, watched);
    uint64_t notable = watched->resident / NOTABLE_CHANGE_DIVISOR;
    bool on_plateau = watched->resident == watched->resident_before &&
                      watched->resident > resident_total(&status->highest) + 5 * notable;
    uint64_t rest_ns = watcher->measuring_ns * (on_plateau ? REST_BEFORE_PLATEAU : REST_PER_COST);
    if (now_ns < MAX(watcher->measured_ns + rest_ns, FIRST_MEASUREMENT_NS) ||
        status->latest.at_exit || watched->failures >= MOST_FAILURES)
        return 0;
    uint64_t change = distance(watched->resident, resident_total(&status->latest)) +
                      distance(watched->live, status->latest.live);
    if (change > notable)
        return change;
    return now_ns - status->latest.elapsed_ns > now_ns / STALE_DIVISOR;
}

void rss_schedule_measure_most_urgent(struct watcher *watcher)
{
    uint64_t now_ns = watcher_now(watcher), most = 0;
    struct watched *chosen = NULL;
    FOR_EACH_WATCHED (watched, watcher) {
        uint64_t urgency = urgency_of(watcher, watched, now_ns);
        chosen = urgency > most ? watched : chosen;
        most = MAX(most, urgency);
    }
    if (chosen)
        rss_schedule_measure(watcher, chosen, false);
}

static void describe_allocators(struct ledger_file *file, struct breakdown_source *source)
{
    g_autoptr(GArray) list = built_ins_read(file, source->image, &(bool){false});
    for (guint i = 0; i < list->len; i++) {
        const struct built_in *built_in = &g_array_index(list, struct built_in, i);
        /* glibc's memory is known by its shape, whether it is linked in or not. */
        if (!built_in_serves_heap(built_in) || built_in->family == PLAN_GLIBC)
            continue;
        source->has_built_in = true;
        source->has_own_malloc |= built_in->family == PLAN_OWN_MALLOC;
    }
}

void rss_schedule_measure(struct watcher *watcher, struct watched *watched, bool at_exit)
{
    struct image_status *status = watcher_status(watcher, watched);
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), elapsed_ns = watcher_now(watcher);
    struct image image;
    struct resident resident;
    struct breakdown_source source = {watched->pid, &image, watcher->workspace->ledger_inode,
                                      watched->live, .sampled = watcher->file.sampled};
    bool measured = ledger_file_image(&watcher->file, status->offset, &image);
    if (measured) {
        describe_allocators(&watcher->file, &source);
        measured = breakdown_measure(&source, &resident);
    }
    watcher->measuring_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    watcher->measured_ns = watcher_now(watcher);
    watched->failures = measured ? 0 : watched->failures + 1;
    if (!measured)
        return;
    resident.elapsed_ns = elapsed_ns;
    resident.at_exit = at_exit;
    status->latest = resident;
    if (resident_total(&resident) > resident_total(&status->highest))
        status->highest = resident;
    run_status_save(&watcher->status, watched->index);
}

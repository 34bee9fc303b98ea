#include "supervisor/resident/rss_schedule.h"

#include "base/clock.h"
#include "profile/resident.h"
#include "supervisor/resident/breakdown.h"

#include <sys/stat.h>

/* A briefer run is measured just once, at exit. */
#define FIRST_MEASUREMENT_NS (3 * MILLISECOND_NS)

enum {
    REST_PER_COST = 200,
    REST_BEFORE_PLATEAU = 16, /* A peak that has stopped rising may be gone soon. */
    NOTABLE_CHANGE_DIVISOR = 100,
    STALE_DIVISOR = 20, /* A measurement is renewed after this part of the run, changed or not. */
    MOST_FAILURES = 3,
};

void rss_schedule_init(struct rss_schedule *schedule, const struct ledger_file *file,
                       uint64_t start_ns)
{
    struct stat ledger = {0};
    fstat(file->fd, &ledger);
    *schedule =
        (struct rss_schedule){.file = file, .start_ns = start_ns, .ledger_inode = ledger.st_ino};
}

void rss_schedule_note_resident(struct rss_schedule_reading *reading, uint64_t resident)
{
    reading->resident_before = reading->resident;
    reading->resident = resident ? resident : reading->resident;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

uint64_t rss_schedule_urgency(const struct rss_schedule *schedule,
                              const struct rss_schedule_reading *reading,
                              const struct image_status *status, uint64_t now_ns)
{
    uint64_t notable = reading->resident / NOTABLE_CHANGE_DIVISOR;
    bool on_plateau = reading->resident == reading->resident_before &&
                      reading->resident > resident_total(&status->highest) + 5 * notable;
    uint64_t rest_ns = schedule->cost_ns * (on_plateau ? REST_BEFORE_PLATEAU : REST_PER_COST);
    if (now_ns < MAX(schedule->finished_ns + rest_ns, FIRST_MEASUREMENT_NS) ||
        status->latest.at_exit || reading->failures >= MOST_FAILURES)
        return 0;
    uint64_t change = distance(reading->resident, resident_total(&status->latest)) +
                      distance(reading->live, status->latest.live);
    if (change > notable)
        return change;
    return now_ns - status->latest.elapsed_ns > now_ns / STALE_DIVISOR;
}

bool rss_schedule_measure(struct rss_schedule *schedule, uint32_t pid,
                          struct rss_schedule_reading *reading, struct image_status *status,
                          bool at_exit)
{
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - schedule->start_ns;
    struct ledger_header header;
    struct image image;
    struct resident resident;
    bool measured =
        ledger_file_header(schedule->file, &header, "", &(struct error){{0}}) &&
        ledger_file_image(schedule->file, status->offset, &image) &&
        breakdown_measure(&(struct breakdown_source){pid, &image, schedule->ledger_inode,
                                                     reading->live, header.sample_interval != 0},
                          &resident);
    schedule->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    schedule->finished_ns = clock_ns(CLOCK_MONOTONIC) - schedule->start_ns;
    reading->failures = measured ? 0 : reading->failures + 1;
    if (!measured)
        return false;
    resident.elapsed_ns = elapsed_ns;
    resident.at_exit = at_exit;
    status->latest = resident;
    if (resident_total(&resident) > resident_total(&status->highest))
        status->highest = resident;
    return true;
}

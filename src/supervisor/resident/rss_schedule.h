/* Decides when an image's resident memory is worth breaking down, and keeps the results.
 *
 * A measurement can hold up the program's own calls of mmap, so each is followed by a rest many
 * times as long.
 */
#ifndef SUPERVISOR_RESIDENT_RSS_SCHEDULE_H
#define SUPERVISOR_RESIDENT_RSS_SCHEDULE_H

#include "formats/folder/run_status.h"
#include "formats/ledger/file.h"

struct rss_schedule {
    const struct ledger_file *file;
    uint64_t start_ns; /* Of the recording. */
    uint64_t ledger_inode;
    uint64_t finished_ns, cost_ns; /* Of the last measurement. */
};

/* What the ticks know of one image. */
struct rss_schedule_reading {
    uint64_t resident, resident_before, live;
    uint32_t failures; /* In a row. */
};

void rss_schedule_init(struct rss_schedule *schedule, const struct ledger_file *file,
                       uint64_t start_ns);

/* Zero leaves the last figure standing. */
void rss_schedule_note_resident(struct rss_schedule_reading *reading, uint64_t resident);

/* Zero if the image should not be measured now. */
uint64_t rss_schedule_urgency(const struct rss_schedule *schedule,
                              const struct rss_schedule_reading *reading,
                              const struct image_status *status, uint64_t now_ns);

/* Returns whether the status changed. */
bool rss_schedule_measure(struct rss_schedule *schedule, uint32_t pid,
                          struct rss_schedule_reading *reading, struct image_status *status,
                          bool at_exit);

#endif

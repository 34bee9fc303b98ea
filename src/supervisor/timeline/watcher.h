/* Reads the running images on each tick, and keeps the recording's timeline and status. */
#ifndef SUPERVISOR_TIMELINE_WATCHER_H
#define SUPERVISOR_TIMELINE_WATCHER_H

#include "formats/folder/history_file.h"
#include "formats/folder/pages_file.h"
#include "formats/folder/run_status.h"
#include "formats/folder/site_selector.h"
#include "formats/folder/timeline.h"
#include "formats/ledger/file.h"
#include "supervisor/resident/older_heap.h"
#include "supervisor/run/unrecorded.h"
#include "supervisor/storage/workspace.h"

struct watched {
    uint32_t index;          /* In the status. */
    uint32_t pid, inner_pid; /* Here, and in its own namespace. */
    uint64_t title_due_ns;   /* CLOCK_MONOTONIC */
    int ending_fd;
    bool ended;
    uint64_t load;
    uint64_t live, resident, resident_before; /* At the last tick, and the one before. */
    uint32_t failures;                        /* Of measuring resident memory, in a row. */
    uint64_t tried_ns;                        /* When that was last begun. */
    /* From the censuses of its pages: see census_schedule.c. */
    uint64_t peak_census_total, most_suspected;
    double padding_per_byte;
    struct older_heap older;
    struct meter meter;
    struct site_selector selector;
    struct history history;
};

struct watcher {
    const struct workspace *workspace;
    struct ledger_file file;
    struct run_status status;
    GArray *timeline;
    struct history_file history;
    struct pages_file pages;
    GHashTable *running; /* struct watched, by pid. An image that has ended is never read again. */
    /* Pid to index plus one, for images that the last tick found dead before any wait did. */
    GHashTable *just_ended;
    struct timeline_counts ended_counts;
    GHashTable *programs;            /* As in struct image_status, by an image's offset. */
    uint64_t late_images, late_load; /* Of those that have ended since summing.c took the count. */
    uint64_t measured_ns, measuring_ns; /* The last measurement's end, and its cost. */
    uint64_t census_end_ns, census_ns;  /* Likewise, of the last census of pages. */
    struct unrecorded unrecorded;
    uint64_t largest_resident; /* The kernel's figure for the processes that have ended. */
    uint64_t unkept_high;      /* The largest heap seen since the last tick that was kept. */
    uint64_t kept_ns, due_ns;  /* When that tick was, and when the next is due. */
    uint64_t cost_ns;          /* The processor time that a tick has lately taken. */
    uint32_t saved_ticks;      /* How many the folder has, */
    uint64_t saved_ns;         /* and since when. */
};

#define FOR_EACH_WATCHED(name, watcher)                                                            \
    GHashTableIter name##_at;                                                                      \
    g_hash_table_iter_init(&name##_at, (watcher)->running);                                        \
    for (struct watched * (name); g_hash_table_iter_next(&name##_at, NULL, (gpointer *)&(name));)

void watcher_init(struct watcher *watcher, const struct workspace *workspace, char **command);

/* Since the recording began. */
uint64_t watcher_now(const struct watcher *watcher);

/* Takes a tick, and sets when the next is due. */
void watcher_tick(struct watcher *watcher);

/* Writes the latest ticks to the folder, which otherwise lags a little. */
void watcher_save(struct watcher *watcher);

/* The pause that should follow a task of some cost, which lengthens as the run goes on. */
uint64_t watcher_rest_ns(uint64_t now_ns, uint64_t cost_ns, uint64_t most_idle_per_busy);

/* Both do between ticks what a tick does. The first watches the new images, and returns whether it
 * had to look through all processes. The second reads one image's figures. */
bool watcher_discover(struct watcher *watcher);
void watcher_refresh(struct watcher *watcher, struct watched *watched);

/* The index plus one of the image that has the pid, or has just ended with it; or zero. */
uint32_t watcher_number_of(const struct watcher *watcher, uint32_t pid);

/* Notes how a process ended, given its wait status. Returns the time that it gave the end. */
uint64_t watcher_note_death(struct watcher *watcher, uint32_t pid, int wait_status);

/* Forgets the ended images whose offsets are in the set, which count as summed up. */
void watcher_forget(struct watcher *watcher, GHashTable *offsets);

/* Notes that every process has ended, at the latest at `end_ns`. No tick may follow. */
void watcher_note_end(struct watcher *watcher, uint64_t end_ns);

static inline struct image_status *watcher_status(const struct watcher *watcher,
                                                  const struct watched *watched)
{
    return run_status_image(&watcher->status, watched->index);
}

#endif

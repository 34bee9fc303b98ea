/* Reads the running images on each tick, and keeps the recording's timeline and status. */
#ifndef SUPERVISOR_TIMELINE_WATCHER_H
#define SUPERVISOR_TIMELINE_WATCHER_H

#include "formats/folder/run_status.h"
#include "formats/folder/timeline.h"
#include "formats/ledger/file.h"
#include "supervisor/resident/rss_schedule.h"
#include "supervisor/run/unrecorded.h"
#include "supervisor/storage/workspace.h"

struct watcher {
    const struct workspace *workspace;
    struct ledger_file file;
    struct run_status status;
    GArray *timeline;
    uint64_t spared_peaks[TIMELINE_LIVES];
    GHashTable *running; /* By pid. An image that has ended is never read again. */
    /* Pid to index plus one, for images that the last tick found dead before any wait did. */
    GHashTable *just_ended;
    struct timeline_counts ended_counts;
    struct rss_schedule schedule;
    struct unrecorded unrecorded;
    uint64_t largest_resident; /* The kernel's figure for the processes that have ended. */
    uint64_t unkept_high;      /* The largest heap seen since the last tick that was kept. */
    uint64_t kept_ns, due_ns;  /* When that tick was, and when the next is due. */
    uint64_t search_due_ns;    /* For descendants without a recorder. */
    uint64_t cost_ns;          /* The processor time that a tick has lately taken. */
    uint32_t saved_ticks;      /* How many the folder has, */
    uint64_t saved_ns;         /* and since when. */
};

void watcher_init(struct watcher *watcher, const struct workspace *workspace, char **command);
void watcher_deinit(struct watcher *watcher);

/* Since the recording began. */
uint64_t watcher_now(const struct watcher *watcher);

/* Takes a tick, and sets when the next is due. */
void watcher_tick(struct watcher *watcher);

/* Writes the latest ticks to the folder, which otherwise lags a little. */
void watcher_save(struct watcher *watcher);

/* Measures the resident memory of a process that is waiting to exit, by its own pid. Returns
 * true if it is all that ever ran, so that its end can tell nothing more. */
bool watcher_measure_exit(struct watcher *watcher, uint32_t inner_pid);

/* Call before each wait, which takes away what the kernel has counted of a child. Returns a child
 * that has ended, stopped or continued; zero if none has; or -1 if none is left. */
pid_t watcher_inspect_child(struct watcher *watcher);

/* Notes how a process ended, given its wait status. Returns the time that it gave the end. */
uint64_t watcher_note_death(struct watcher *watcher, uint32_t pid, int wait_status);

/* Notes that every process has ended, at the latest at `end_ns`. No tick may follow. */
void watcher_note_end(struct watcher *watcher, uint64_t end_ns);

/* Returns the pid of an image that still runs and began after `since_ns` (CLOCK_BOOTTIME), or
 * zero. One that seems older has its pid from another namespace. */
uint32_t watcher_find_running(const struct watcher *watcher, uint64_t since_ns);

#endif

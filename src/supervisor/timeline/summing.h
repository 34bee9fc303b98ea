/* Takes late images out of the ledger once they have ended, and keeps their sum in the status.
 *
 * The status is replaced in one step before the ledger changes, so a kill loses nothing and counts
 * nothing twice. Readers of the ledger hold it off with ledger_file_hold().
 */
#ifndef SUPERVISOR_TIMELINE_SUMMING_H
#define SUPERVISOR_TIMELINE_SUMMING_H

#include "formats/ledger/summary.h"
#include "supervisor/timeline/watcher.h"

/* A zeroed one is ready. */
struct summing {
    struct profile profile;
    struct stack_merger merger;
    struct summary summary;
    uint64_t load; /* Of the images that are gone. */
    /* The late ones that had ended by the last tick, and have not been looked at since. */
    uint64_t waiting_images, waiting_load;
};

/* Call right after a tick. */
void summing_do_if_due(struct summing *summing, struct watcher *watcher);

void summing_deinit(struct summing *summing);

#endif

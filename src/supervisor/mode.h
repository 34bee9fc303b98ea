/* How a recording is made, whether its program is started or attached to. */
#ifndef SUPERVISOR_MODE_H
#define SUPERVISOR_MODE_H

#include "supervisor/storage/workspace.h"
#include "supervisor/timeline/snapshot_timer.h"

struct recording_mode {
    uint64_t sample_interval; /* Zero for exact figures. */
    bool paused;
    struct series_options series;
};

/* As workspace_open(), with a ledger that asks the recorder for the mode. */
bool mode_open_workspace(const struct recording_mode *mode, struct workspace *workspace,
                         const struct output *output, const char *ledger_dir, uint32_t options,
                         struct error *error);

#endif

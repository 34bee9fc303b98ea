/* Starts and stops a recording: opens the ledger, installs the hooks, and undoes both.
 * One thread at a time calls these, after next_bind(). */
#ifndef RECORDER_LIFECYCLE_RECORDING_H
#define RECORDER_LIFECYCLE_RECORDING_H

#include <stdbool.h>

/* Fails if the ledger cannot be used. Without `output` it only readies the threads' unwinders:
 * the ledger is private and books next to nothing, and active_ledger stays NULL. */
bool recording_start(const char *output, char **arguments, bool in_mid_run);

/* Only for a recording that was started in mid-run. */
void recording_stop(void);

/* For a log, which needs the hooks and no ledger. They stay until their last user has left.
 * The first returns false if some calls could not be hooked. */
bool recording_hook(bool in_mid_run);
void recording_unhook(void);

#endif

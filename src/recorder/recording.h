/* Starts and stops a recording: opens the ledger, installs the hooks, and undoes both.
 * One thread at a time calls these, after next_bind(). */
#ifndef RECORDER_RECORDING_H
#define RECORDER_RECORDING_H

#include "ledger/layout.h"

#include <stdbool.h>

/* Fails if the ledger cannot be used. */
bool recording_start(const char *output, char **arguments, bool in_mid_run);

/* Only for a recording that was started in mid-run. */
void recording_stop(void);

/* NULL unless a recording is under way. Any thread may ask. */
struct ledger_header *recording_ledger(void);

#endif

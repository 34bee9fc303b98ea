/* Pauses or resumes a recording in progress, by writing to its ledger. */
#ifndef SUPERVISOR_ATTACH_PAUSE_H
#define SUPERVISOR_ATTACH_PAUSE_H

#include "base/error.h"

/* It holds for all of the recording's processes, and for those that they start later. */
bool pause_set(const char *ledger, bool paused, struct error *error);

#endif

/* Scans a recorded process that is running, and leaves the result in its recording. */
#ifndef SUPERVISOR_ATTACH_LIVE_SCAN_H
#define SUPERVISOR_ATTACH_LIVE_SCAN_H

#include "supervisor/attach/running.h"
#include "symbols/symbolizer.h"

/* As running_init(), but it also finds the recording of a process that may not be inspected. */
bool live_scan_find(struct running *running, uint32_t pid, struct error *error);

bool live_scan(const struct running *running, const struct symbolizer_options *symbols,
               struct error *error);

#endif

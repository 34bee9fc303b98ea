/* Scans a recorded process that is running, and leaves the result in its recording. */
#ifndef SUPERVISOR_LIVE_SCAN_H
#define SUPERVISOR_LIVE_SCAN_H

#include "supervisor/running.h"
#include "symbols/symbolizer.h"

bool live_scan(const struct running *running, const struct symbolizer_options *symbols,
               struct error *error);

#endif

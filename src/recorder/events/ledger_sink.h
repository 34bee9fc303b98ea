/* Keeps every event in the ledger, with its thread, time and stack. */
#ifndef RECORDER_EVENTS_LEDGER_SINK_H
#define RECORDER_EVENTS_LEDGER_SINK_H

#include "ledger/layout.h"

/* Call once the process has been set up. */
void ledger_sink_connect(struct ledger_header *header);

#endif

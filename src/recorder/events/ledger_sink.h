/* Keeps every event in the ledger, with its thread, time and stack. */
#ifndef RECORDER_EVENTS_LEDGER_SINK_H
#define RECORDER_EVENTS_LEDGER_SINK_H

#include "ledger/event_layout.h"
#include "recorder/accounting/ledger_file.h"

/* One image's. It needs the process's lock, and starts zeroed. */
struct event_stream {
    struct chunk chunk; /* Only the latest segment stays mapped. */
    size_t used;
    uint64_t time_ns, address;
    uint32_t thread_id;
    bool full;
};

/* Call once the process has been set up. */
void ledger_sink_connect(struct ledger_header *header);

#endif

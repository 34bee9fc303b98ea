/* The formats of `heapledger events`, as docs/logs.md describes them. Each streams, and fails only
 * if the events cannot be read: the caller checks the stream. */
#ifndef REPORT_EVENTS_EVENTS_H
#define REPORT_EVENTS_EVENTS_H

#include "analysis/event_filter.h"

#include <stdio.h>

struct event_listing {
    const struct profile *profile; /* It has `events`. */
    struct event_filter filter;
    size_t depth; /* Callers after the place of a call, in text. */
    bool full;
};

bool events_write_text(const struct event_listing *listing, FILE *out, struct error *error);
bool events_write_json(const struct event_listing *listing, FILE *out, struct error *error);
/* The chosen processes must not be interleaved: each becomes a log of its own. */
bool events_write_mtrace(const struct event_listing *listing, FILE *out, struct error *error);

/* What to call an event of a log that does not name the function. */
static inline const char *event_call_name(const struct event *event)
{
    if (event->call)
        return event->call;
    return event->kind == EVENT_FREE ? "free" : "alloc";
}

#endif

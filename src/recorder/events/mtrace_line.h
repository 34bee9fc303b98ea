/* Words an event as the tracer of glibc 2.35 does. */
#ifndef RECORDER_EVENTS_MTRACE_LINE_H
#define RECORDER_EVENTS_MTRACE_LINE_H

#include "recorder/events/callers.h"
#include "recorder/events/events.h"

enum { MTRACE_MAX_TEXT = 2 * (CALLER_MAX_TEXT + 64) };

/* Whether the form has anything to say of it. */
bool mtrace_line_is_due(const struct event *event);

/* Adds a line, or two for a realloc. */
void mtrace_line_add(struct text *text, struct callers *callers, const struct event *event);

#endif

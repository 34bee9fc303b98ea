/* Words the lines of a libmtrace log, in its compact or its readable form. */
#ifndef LIBMTRACE_LINES_H
#define LIBMTRACE_LINES_H

#include "recorder/events/callers.h"
#include "recorder/events/events.h"

enum { LINES_MAX_CALL_TEXT = 512 };

/* Adds the event's line, or two for mremap, which the form has no word for. */
void lines_add_call(struct text *text, const struct event *event, bool readable);

void lines_add_resident(struct text *text, uint64_t before, uint64_t now);

/* The compact form defines a function before a frame names it. */
void lines_add_function(struct text *text, const struct caller *caller, uint64_t id);
void lines_add_compact_frame(struct text *text, const struct caller *caller, uint64_t id);
void lines_add_readable_frame(struct text *text, const struct caller *caller);

#endif

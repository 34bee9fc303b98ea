/* The lines of a libmtrace log: compact, readable, or as its README shows them. What they return
 * points into them. */
#ifndef FORMATS_LOG_LIBMTRACE_H
#define FORMATS_LOG_LIBMTRACE_H

#include "formats/log/text.h"
#include "profile/event.h"

enum {
    LIBMTRACE_CALL_BITS = 5,
    LIBMTRACE_THREAD_BITS = 32 - LIBMTRACE_CALL_BITS, /* Linux uses 22. */
};

enum libmtrace_kind {
    LIBMTRACE_FOREIGN,
    LIBMTRACE_DAMAGED,  /* It starts like a call, and is none. */
    LIBMTRACE_IGNORED,  /* A call that has nothing to do with allocation. */
    LIBMTRACE_CALL,     /* `event`, `call_index` and `unix_ns`. */
    LIBMTRACE_RESIDENT, /* `resident` */
    LIBMTRACE_FUNCTION, /* `function` and `name`. */
    LIBMTRACE_FRAME,    /* `address`, `offset`, and `function` if `name` is empty. */
};

struct libmtrace_line {
    struct event event; /* What the line alone tells. */
    uint32_t call_index;
    uint64_t unix_ns, resident, function, address, offset;
    struct span name;
};

/* `text` has no blanks at its ends. Other text may precede what libmtrace wrote. */
enum libmtrace_kind libmtrace_parse_line(struct span text, struct libmtrace_line *line);

/* Whether a line of the log could begin with `text`, which is not empty. */
bool libmtrace_may_begin(struct span text);

#endif

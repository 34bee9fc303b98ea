/* The lines of an mtrace log, in the dialect of any glibc. What they return points into them. */
#ifndef FORMATS_LOG_MTRACE_H
#define FORMATS_LOG_MTRACE_H

#include "formats/log/text.h"

enum mtrace_sign {
    MTRACE_FOREIGN,
    MTRACE_DAMAGED, /* It starts like an event, and is none. */
    MTRACE_START,
    MTRACE_END,
    MTRACE_ALLOCATED = '+',
    MTRACE_FREED = '-',
    MTRACE_MOVED_FROM = '<',
    MTRACE_MOVED_TO = '>',
    MTRACE_NOT_MOVED = '!',
};

struct mtrace_line {
    struct span caller; /* It may be empty. */
    uint64_t block, size;
};

struct mtrace_caller {
    struct span module, symbol; /* Either may be empty. */
    int64_t offset;
    uint64_t address;
};

/* `text` has no blanks at its ends. Other text may precede the "@" of an event. */
enum mtrace_sign mtrace_parse_line(struct span text, struct mtrace_line *line);

bool mtrace_parse_caller(struct span text, struct mtrace_caller *caller);

/* Whether a line of the log could begin with `text`, which is not empty. */
bool mtrace_may_begin(struct span text);

#endif

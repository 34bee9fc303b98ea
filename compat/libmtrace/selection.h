/* Chooses the events that get a backtrace. Any thread may call in. */
#ifndef LIBMTRACE_SELECTION_H
#define LIBMTRACE_SELECTION_H

#include "recorder/events/events.h"
#include "settings.h"

struct choice {
    bool backtrace;
    uint64_t resident_before, resident_now; /* Zeros unless growth is the reason. */
};

struct choice selection_choose(const struct settings *settings, const struct event *event);

#endif

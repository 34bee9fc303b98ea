/* --from and --to, which narrow a recording to a stretch of time. */
#ifndef CLI_OPTIONS_TIME_H
#define CLI_OPTIONS_TIME_H

#include "base/error.h"
#include "profile/window.h"

#include <argp.h>

/* A duration, or a percentage of the recording; after a minus sign, counted from its end. */
struct moment {
    bool given, from_end;
    uint64_t nanoseconds;
    double percent;
};

struct time_options {
    struct moment from, to;
    enum window_reach reach;
    struct error *error; /* Set by the command, before parsing. */
};

/* A child parser, whose input is a struct time_options. */
extern const struct argp time_options_argp;

static inline bool time_options_given(const struct time_options *options)
{
    return options->from.given || options->to.given;
}

/* Gives the selection its window. `name` is the recording's, for messages. */
bool time_options_apply(const struct time_options *options, struct selection *selection,
                        const char *name, struct error *error);

#endif

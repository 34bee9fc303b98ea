/* --from and --to, which narrow a recording to a stretch of time. */
#ifndef CLI_OPTIONS_TIME_H
#define CLI_OPTIONS_TIME_H

#include "cli/options/arguments.h"
#include "profile/window.h"

/* A duration, or a percentage of the recording; after a minus sign, counted from its end. */
struct moment {
    bool given, from_end;
    uint64_t nanoseconds;
    double percent;
};

struct time_options {
    struct moment from, to;
    enum window_reach reach;
};

void time_options_add(struct arguments *arguments, const char *heading,
                      struct time_options *options);

static inline bool time_options_given(const struct time_options *options)
{
    return options->from.given || options->to.given;
}

/* Gives the selection its window. `name` is the recording's, for messages. */
bool time_options_apply(const struct time_options *options, struct selection *selection,
                        const char *name, struct error *error);

#endif

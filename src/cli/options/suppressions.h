/* The options that choose which leaks are hidden, for any command that shows or counts leaks. */
#ifndef CLI_OPTIONS_SUPPRESSIONS_H
#define CLI_OPTIONS_SUPPRESSIONS_H

#include "analysis/suppressions.h"

#include <argp.h>

/* Release `chosen` with suppressions_deinit(), and pass it to suppressions_apply(). */
struct suppression_options {
    struct suppressions chosen;
    struct error *error; /* Set by the command, before parsing. */
};

/* A child parser, whose input is a struct suppression_options. */
extern const struct argp suppression_options_argp;

#endif

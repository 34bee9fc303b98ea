/* The options that `run` and `attach` share: sampling, pausing and snapshots on a timer. */
#ifndef CLI_OPTIONS_MODE_H
#define CLI_OPTIONS_MODE_H

#include "supervisor/recording.h"

#include <argp.h>

struct mode_input {
    struct recording_options *mode;
    struct error *error;
};

/* A child parser, whose input is a struct mode_input. */
extern const struct argp mode_options_argp;

#endif

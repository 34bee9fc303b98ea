/* The options that `run` and `attach` share: sampling, pausing and snapshots on a timer. */
#ifndef CLI_OPTIONS_MODE_H
#define CLI_OPTIONS_MODE_H

#include "cli/options/arguments.h"
#include "supervisor/recording.h"

void mode_options_add(struct arguments *arguments, struct recording_options *mode);
bool mode_options_check(const struct recording_options *mode, struct error *error);

#endif

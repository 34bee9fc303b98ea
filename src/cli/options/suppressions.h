/* The options that choose which leaks are hidden, for any command that shows or counts leaks. */
#ifndef CLI_OPTIONS_SUPPRESSIONS_H
#define CLI_OPTIONS_SUPPRESSIONS_H

#include "analysis/suppressions.h"
#include "cli/options/arguments.h"

void suppression_options_add(struct arguments *arguments, const char *heading,
                             struct suppressions *chosen);

#endif

/* The PID of a command line. */
#ifndef CLI_OPTIONS_PID_H
#define CLI_OPTIONS_PID_H

#include "cli/options/arguments.h"

/* As arguments_parse(), for a command that takes exactly one pid. */
bool pid_argument_parse(struct arguments *arguments, const struct usage *usage, int argc,
                        char **argv, uint32_t *pid, struct error *error);

#endif

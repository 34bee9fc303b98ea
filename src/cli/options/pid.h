/* The PID of a command line. */
#ifndef CLI_OPTIONS_PID_H
#define CLI_OPTIONS_PID_H

#include "base/error.h"

#include <argp.h>
#include <stdint.h>

/* For the keys that a command's own parser does not know. It takes exactly one pid. */
error_t pid_argument_parse(int key, const char *word, const struct argp_state *state, uint32_t *pid,
                           struct error *error);

/* Parses the arguments of a command that takes nothing else. `doc` is its help. */
bool pid_argument_alone(int argc, char **argv, const char *doc, uint32_t *pid, struct error *error);

#endif

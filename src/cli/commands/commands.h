/* The commands. Each takes the arguments from its own name on and returns the exit status. If it
 * fills in `error`, main() prints that. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "base/error.h"

enum {
    STATUS_OVER_BUDGET = 1,
    STATUS_ERROR = 2,
    /* `run` passes the program's status on, so its own failures use a shell's numbers. */
    STATUS_RUN_FAILED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

int command_run(int argc, char **argv, struct error *error);
int command_hook(int argc, char **argv, struct error *error);
int command_report(int argc, char **argv, struct error *error);
int command_diff(int argc, char **argv, struct error *error);
int command_check(int argc, char **argv, struct error *error);
int command_leaks(int argc, char **argv, struct error *error);
int command_events(int argc, char **argv, struct error *error);
int command_attach(int argc, char **argv, struct error *error);
int command_inspect(int argc, char **argv, struct error *error);
int command_detach(int argc, char **argv, struct error *error);
int command_top(int argc, char **argv, struct error *error);
int command_snapshot(int argc, char **argv, struct error *error);
int command_start(int argc, char **argv, struct error *error);
int command_stop(int argc, char **argv, struct error *error);

#endif

/* Keeps a supervisor that has run out of memory from taking the program with it.
 *
 * Its end would hand the terminal back, leave signals unrelayed, or stop a container. So it execs
 * itself, which also ends any scan that holds the program, and then only waits.
 */
#ifndef SUPERVISOR_RUN_WAIT_ONLY_H
#define SUPERVISOR_RUN_WAIT_ONLY_H

#include "process/launch/relay.h"

/* The first argument of the new image, which is not for users. */
#define WAIT_ONLY_OPTION "--wait-only"

/* The relay must last until out_of_memory_set_action() is given NULL. */
void wait_only_arm(const struct relay *relay, int ledger_fd, bool waits_for_all);

/* Takes the arguments after WAIT_ONLY_OPTION, and returns once the program has ended. False if they
 * are not what that option takes. */
bool wait_only_run(int argc, char **argv);

#endif

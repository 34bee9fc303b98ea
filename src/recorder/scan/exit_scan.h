/* Makes a process that is exiting wait for its leak scan, if the recording asks for one. */
#ifndef RECORDER_SCAN_EXIT_SCAN_H
#define RECORDER_SCAN_EXIT_SCAN_H

#include <stdint.h>
#include <ucontext.h>

/* Call before main(), so that the scan comes after every destructor. */
void exit_scan_set_up(void);

/* For the hooks of _exit() and daemon(). */
void exit_scan_now(uintptr_t caller_sp);

/* For the handler of a signal that would have killed the process. */
void exit_scan_and_die(int signal, const ucontext_t *context);

/* For a process that goes on after all. Its scan then counts as one in mid-run. */
void exit_scan_withdraw(void);

#endif

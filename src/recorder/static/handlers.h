/* Keeps the recorder's handlers for fork and exit, since a static link may have no such lists.
 * Hooks run them. All are added while the recorder starts. */
#ifndef RECORDER_STATIC_HANDLERS_H
#define RECORDER_STATIC_HANDLERS_H

#include <sys/types.h>

typedef void fork_handler(void);

/* As pthread_atfork(), __cxa_atexit() and at_quick_exit(). */
int handlers_add_for_fork(fork_handler *prepare, fork_handler *parent, fork_handler *child);
int handlers_add_for_exit(void (*function)(void *), void *argument);
int handlers_add_for_quick_exit(void);

pid_t handlers_run_around(pid_t (*fork)(void));
void handlers_run_at_exit(void);

#endif

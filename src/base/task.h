/* Does one piece of work on another core, or at once if there can be no thread.
 *
 * It is for work of some milliseconds that the user is waiting for. Left to itself, Linux
 * often starts a thread on its creator's core, and takes about that long to move it.
 */
#ifndef BASE_TASK_H
#define BASE_TASK_H

#include <pthread.h>
#include <stdbool.h>

struct task {
    pthread_t thread;
    bool running;
};

/* Unless `aside` is set, the work is done at once. */
void task_start(struct task *task, void *(*work)(void *), void *data, bool aside);

/* Accepts a zeroed task. */
void task_finish(struct task *task);

#endif

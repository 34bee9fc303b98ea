/* The tool's one way to start a thread. Such a thread takes no signal but its own faults. */
#ifndef BASE_TASK_H
#define BASE_TASK_H

#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum task_kind {
    TASK_USUAL,
    TASK_SMALL_STACK, /* For one that only waits, and must start under a tight limit on memory. */
    /* For work of some milliseconds: Linux often starts a thread on its creator's core, and takes
     * about that long to move it. There is no such task on a single core. */
    TASK_OTHER_CORE,
};

/* All zeros is a task that does not run. */
struct task {
    pthread_t thread;
    GAsyncQueue *stop_requests;
    bool running;
};

/* False if there can be no thread. With NULL for `task`, nobody waits for it. */
bool task_start(struct task *task, enum task_kind kind, void *(*work)(void *), void *data);

/* Stops the task and waits. Returns what its work did, or NULL if it does not run. */
void *task_finish(struct task *task);

/* Ends its present or next rest. */
void task_stop(struct task *task);

/* For the task itself: sleeps, and returns whether to go on. */
bool task_rest(struct task *task, uint64_t time_us);

/* All but those of faults. */
sigset_t task_blockable_signals(void);

#endif

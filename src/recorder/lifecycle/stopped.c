#include "recorder/lifecycle/stopped.h"

#include "recorder/lifecycle/thread.h"
#include "recorder/support/os.h"

/* A signal handler may let a state go beneath a hook that has just read the pointer to it. */
enum { UNTOUCHED = 4 };

static struct process *newest;

/* If a thread stays inside a hook, as when a debugger holds it, the tables wait for a later try. */
static void free_tables(struct process *process)
{
    if (process->has_tables && thread_free_all(process)) {
        process_deinit(process);
        process->has_tables = false;
    }
}

static void sweep(void)
{
    struct process **link = &newest;
    for (int i = 0; i < UNTOUCHED && *link; i++)
        link = &(*link)->next_stopped;
    for (struct process *process; (process = *link);) {
        free_tables(process);
        if (process->has_tables || !thread_destroy_left(process)) {
            link = &process->next_stopped;
            continue;
        }
        *link = process->next_stopped;
        process_retire(process);
    }
}

void stopped_add(struct process *process)
{
    enum { TRIES = 20, PAUSE_NS = 200 * 1000 };
    image_abandon(&process->image);
    process->has_tables = true;
    for (int i = 0; i < TRIES && process->has_tables; i++) {
        /* By the end of the pause, other threads' stores are visible. nanosleep would make the
         * kernel forget how to resume the call that this thread was borrowed from. */
        os_call(ppoll, NULL, 0, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL, 0);
        free_tables(process);
    }
    process->next_stopped = newest;
    newest = process;
    sweep();
}

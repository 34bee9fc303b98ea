#include "recorder/static/handlers.h"

#include <errno.h>

enum { MOST_HANDLERS = 16 };

static struct {
    fork_handler *prepare, *parent, *child;
} forks[MOST_HANDLERS];

static struct {
    void (*function)(void *);
    void *argument;
} exits[MOST_HANDLERS];

static size_t fork_count, exit_count;

int handlers_add_for_fork(fork_handler *prepare, fork_handler *parent, fork_handler *child)
{
    if (fork_count == MOST_HANDLERS)
        return ENOMEM;
    forks[fork_count++] = (__typeof__(*forks)){prepare, parent, child};
    return 0;
}

int handlers_add_for_exit(void (*function)(void *), void *argument)
{
    if (exit_count == MOST_HANDLERS)
        return -1;
    exits[exit_count++] = (__typeof__(*exits)){function, argument};
    return 0;
}

/* The hook of _exit() does what such a handler would, and here it sees libc's own calls too. */
int handlers_add_for_quick_exit(void)
{
    return 0;
}

pid_t handlers_run_around(pid_t (*fork)(void))
{
    for (size_t i = fork_count; i-- > 0;)
        if (forks[i].prepare)
            forks[i].prepare();
    pid_t pid = fork();
    for (size_t i = 0; i < fork_count; i++) {
        fork_handler *handler = pid ? forks[i].parent : forks[i].child;
        if (handler)
            handler();
    }
    return pid;
}

void handlers_run_at_exit(void)
{
    for (size_t i = exit_count; i-- > 0;)
        exits[i].function(exits[i].argument);
}

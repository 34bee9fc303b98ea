#include "base/task.h"

#include <sched.h>

enum { SMALL_STACK_SIZE = 256 << 10 };

static bool avoid_this_core(pthread_attr_t *attributes, cpu_set_t *allowed)
{
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof *allowed, allowed) != 0 || CPU_COUNT(allowed) < 2)
        return false;
    cpu_set_t others = *allowed;
    CPU_CLR(here, &others);
    return pthread_attr_setaffinity_np(attributes, sizeof others, &others) == 0;
}

static bool create_thread(pthread_t *thread, enum task_kind kind, void *(*work)(void *), void *data)
{
    sigset_t blocked = task_blockable_signals(), before;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (kind == TASK_SMALL_STACK)
        pthread_attr_setstacksize(&attributes, SMALL_STACK_SIZE);
    cpu_set_t allowed;
    bool started = (kind != TASK_OTHER_CORE || avoid_this_core(&attributes, &allowed)) &&
                   pthread_create(thread, &attributes, work, data) == 0;
    if (started && kind == TASK_OTHER_CORE)
        pthread_setaffinity_np(*thread, sizeof allowed, &allowed);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool task_start(struct task *task, enum task_kind kind, void *(*work)(void *), void *data)
{
    pthread_t detached;
    if (!task)
        return create_thread(&detached, kind, work, data) && pthread_detach(detached) == 0;
    task->stop_requests = g_async_queue_new();
    task->running = create_thread(&task->thread, kind, work, data);
    if (!task->running)
        g_async_queue_unref(task->stop_requests);
    return task->running;
}

void *task_finish(struct task *task)
{
    if (!task->running)
        return NULL;
    task_stop(task);
    void *result = NULL;
    pthread_join(task->thread, &result);
    g_async_queue_unref(task->stop_requests);
    task->running = false;
    return result;
}

void task_stop(struct task *task)
{
    if (task->running)
        g_async_queue_push(task->stop_requests, task);
}

bool task_rest(struct task *task, uint64_t time_us)
{
    return !g_async_queue_timeout_pop(task->stop_requests, time_us);
}

sigset_t task_blockable_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigdelset(&signals, faults[i]);
    return signals;
}

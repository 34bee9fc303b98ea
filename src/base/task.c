#include "base/task.h"

#include <sched.h>

static bool start_elsewhere(pthread_t *thread, void *(*work)(void *), void *data)
{
    cpu_set_t allowed;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        return false;
    cpu_set_t others = allowed;
    CPU_CLR(here, &others);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    bool started = pthread_create(thread, &attributes, work, data) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_setaffinity_np(*thread, sizeof allowed, &allowed);
    return started;
}

void task_start(struct task *task, void *(*work)(void *), void *data, bool aside)
{
    task->running = aside && start_elsewhere(&task->thread, work, data);
    if (!task->running)
        work(data);
}

void task_finish(struct task *task)
{
    if (task->running)
        pthread_join(task->thread, NULL);
    task->running = false;
}

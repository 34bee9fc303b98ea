/* pinned COMMAND...: runs a command on the first core that it may use, and then prints the elapsed
 * time and the processor time, in nanoseconds. */
#include "workload.h"

#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

static long nanoseconds(struct timeval time)
{
    return time.tv_sec * 1000000000L + time.tv_usec * 1000L;
}

static int keep_first_core(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return -1;
    for (int core = CPU_SETSIZE - 1; CPU_COUNT(&cores) > 1; core--)
        CPU_CLR(core, &cores);
    return sched_setaffinity(0, sizeof cores, &cores);
}

int main(int argc, char **argv)
{
    pid_t child = 0;
    int status = 0;
    struct rusage usage;
    if (argc < 2 || keep_first_core() != 0)
        return 1;
    long start_ns = now_ns();
    if (posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) != 0 ||
        wait4(child, &status, 0, &usage) != child || status != 0)
        return 1;
    printf("\n%ld %ld\n", now_ns() - start_ns,
           nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime));
    return 0;
}

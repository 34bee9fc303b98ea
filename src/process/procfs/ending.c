#include "process/procfs/ending.h"

#include "process/procfs/proc_stat.h"

#include <errno.h>
#include <glib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux's struct pidfd_info, which the oldest supported headers lack. */
struct exit_query {
    uint64_t mask;
    uint8_t other_facts[52];
    int32_t wait_status;
};

enum { WANT_EXIT = 1 << 3, PIDFD_OPEN = 434, HIGHEST_WATCH_FD = 512 };
#define GET_INFO _IOWR(0xff, 11, struct exit_query)

int ending_watch(uint32_t pid)
{
    int fd = (int)syscall(PIDFD_OPEN, pid, 0);
    /* Thousands of workers must leave descriptors for everything else. */
    if (fd <= HIGHEST_WATCH_FD)
        return fd;
    close(fd);
    return -1;
}

/* To whoever may not trace a process, /proc shows its status as zero. */
static bool may_know_status(uint32_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
    char target = 0;
    return readlink(link, &target, 1) >= 0 || errno != EACCES;
}

bool ending_status(uint32_t pid, int watch_fd, int *wait_status)
{
    bool may_know = may_know_status(pid);
    struct proc_stat stat = {0};
    proc_stat_read(pid, &stat);
    /* Last, since it answers only once the zombie has gone. */
    struct exit_query query = {.mask = WANT_EXIT};
    bool answered = ioctl(watch_fd, GET_INFO, &query) == 0 && query.mask & WANT_EXIT;
    *wait_status = answered ? query.wait_status : stat.wait_status;
    return answered || stat.wait_status || (stat.is_leaving && may_know);
}

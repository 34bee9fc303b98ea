#include "process/ending.h"

#include "base/proc_stat.h"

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

int ending_status(uint32_t pid, int watch_fd)
{
    struct proc_stat zombie = {0};
    proc_stat_read(pid, &zombie);
    /* Second, since it answers only once the zombie has gone. */
    struct exit_query query = {.mask = WANT_EXIT};
    return ioctl(watch_fd, GET_INFO, &query) == 0 && query.mask & WANT_EXIT ? query.wait_status
                                                                            : zombie.wait_status;
}

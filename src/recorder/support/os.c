#include "recorder/support/os.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>

size_t os_page_size(void)
{
    return getauxval(AT_PAGESZ);
}

size_t os_round_to_pages(size_t size)
{
    size_t page = os_page_size();
    return (size + page - 1) & -page;
}

uint64_t os_now_ns(clockid_t clock)
{
    struct timespec now = {0};
    os_call(clock_gettime, clock, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

uint64_t os_modified_ns(const char *path)
{
    struct stat file = {0};
    os_call(newfstatat, AT_FDCWD, path, &file, 0);
    return file.st_mtim.tv_sec * UINT64_C(1000000000) + file.st_mtim.tv_nsec;
}

uint64_t os_pid_namespace(void)
{
    char link[32] = ""; /* As in "pid:[4026531836]". */
    os_call(readlinkat, AT_FDCWD, "/proc/self/ns/pid", link, sizeof link - 1);
    uint64_t inode = 0;
    for (const char *digit = link + sizeof "pid:[" - 1; *digit >= '0' && *digit <= '9'; digit++)
        inode = inode * 10 + (uint64_t)(*digit - '0');
    return inode;
}

bool os_readable(uintptr_t address)
{
    /* The kernel compares the word, and then wakes and moves nobody. Every sandbox allows this. */
    uintptr_t word = address & -8UL;
    if (word < OS_SMALLEST_PAGE)
        return false;
    long result = os_call(futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0);
    return result == 0 || result == -EAGAIN;
}

bool os_range_readable(uintptr_t address, size_t size)
{
    if (address + size < address)
        return false;
    for (uintptr_t at = address; at < address + size; at = (at | (OS_SMALLEST_PAGE - 1)) + 1)
        if (!os_readable(at))
            return false;
    return true;
}

static long write_all(int fd, const char *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        long result = offset == OS_AT_POSITION
                          ? os_call(write, fd, bytes + done, size - done)
                          : os_call(pwrite64, fd, bytes + done, size - done, offset + done);
        if (result > 0)
            done += result;
        else if (result == -EAGAIN)
            os_call(ppoll, (&(struct pollfd){fd, POLLOUT, 0}), 1, NULL, NULL, OS_SIGSET_SIZE);
        else if (result != -EINTR)
            return result ? result : -EIO;
    }
    return 0;
}

int os_write(int fd, const void *bytes, size_t size, off_t offset)
{
    uint64_t fatal = OS_SIGNAL_BIT(SIGPIPE) | OS_SIGNAL_BIT(SIGXFSZ);
    uint64_t blocked = 0;
    long result = os_call(rt_sigprocmask, SIG_BLOCK, &fatal, &blocked, sizeof fatal);
    if (result != 0)
        return (int)-result;
    result = write_all(fd, bytes, size, offset);
    if (result == -EPIPE || result == -EFBIG)
        os_call(rt_sigtimedwait, &fatal, NULL, &(struct timespec){0}, sizeof fatal);
    os_call(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
    return (int)-result;
}

bool os_populate(void *memory, size_t size)
{
    long result = os_call(madvise, memory, size, MADV_POPULATE_WRITE);
    if (result != -EINVAL)
        return result == 0;
    /* Before Linux 5.14. A store by the kernel gets EFAULT in place of the signal. */
    for (size_t offset = 0; offset < size; offset += os_page_size()) {
        uint64_t *word = (uint64_t *)((char *)memory + offset);
        if (os_call(rt_sigprocmask, SIG_BLOCK, NULL, word, OS_SIGSET_SIZE) != 0)
            return false;
        *word = 0;
    }
    return true;
}

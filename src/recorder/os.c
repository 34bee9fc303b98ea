#include "recorder/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { KERNEL_SIGSET_SIZE = 8 };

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

bool os_readable(uintptr_t address)
{
    /* The kernel reads the mask before it rejects the verb, and every sandbox allows this call. */
    return address >= OS_SMALLEST_PAGE &&
           os_call(rt_sigprocmask, -1, address & -8UL, NULL, KERNEL_SIGSET_SIZE) == -EINVAL;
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

bool os_populate(void *memory, size_t size)
{
    long result = os_call(madvise, memory, size, MADV_POPULATE_WRITE);
    if (result != -EINVAL)
        return result == 0;
    /* Before Linux 5.14. A store by the kernel gets EFAULT in place of the signal. */
    for (size_t offset = 0; offset < size; offset += os_page_size()) {
        uint64_t *word = (uint64_t *)((char *)memory + offset);
        if (os_call(rt_sigprocmask, SIG_BLOCK, NULL, word, KERNEL_SIGSET_SIZE) != 0)
            return false;
        *word = 0;
    }
    return true;
}

#include "scan/hold/shared_words.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

uint32_t shared_word(int ledger_fd, uint64_t offset)
{
    uint32_t value = 0;
    return pread(ledger_fd, &value, sizeof value, (off_t)offset) == sizeof value ? value : 0;
}

uint64_t shared_long_word(int ledger_fd, uint64_t offset)
{
    uint64_t value = 0;
    return pread(ledger_fd, &value, sizeof value, (off_t)offset) == sizeof value ? value : 0;
}

bool shared_write(int ledger_fd, uint64_t offset, const void *value, size_t size)
{
    bool written = pwrite(ledger_fd, value, size, (off_t)offset) == (ssize_t)size;
    atomic_thread_fence(memory_order_seq_cst);
    return written;
}

static bool call_futex(int ledger_fd, uint64_t offset, int verb, uint32_t value,
                       const struct timespec *timeout)
{
    uint64_t size = (uint64_t)getpagesize();
    char *page =
        mmap(NULL, size, PROT_READ, MAP_SHARED, ledger_fd, (off_t)(offset - offset % size));
    if (page == MAP_FAILED)
        return false;
    bool worked =
        syscall(SYS_futex, page + offset % size, verb, value, timeout) >= 0 || errno != EFAULT;
    munmap(page, size);
    return worked;
}

void shared_wake(int ledger_fd, uint64_t offset)
{
    call_futex(ledger_fd, offset, FUTEX_WAKE, INT_MAX, NULL);
}

void shared_set(int ledger_fd, uint64_t offset, uint32_t value)
{
    shared_write(ledger_fd, offset, &value, sizeof value);
    shared_wake(ledger_fd, offset);
}

void shared_advance(int ledger_fd, uint64_t offset)
{
    shared_set(ledger_fd, offset, shared_word(ledger_fd, offset) + 1);
}

void shared_wait(int ledger_fd, uint64_t offset, uint32_t value, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / SECOND_NS), (long)(timeout_ns % SECOND_NS)};
    if (!call_futex(ledger_fd, offset, FUTEX_WAIT, value, &timeout))
        nanosleep(&timeout, NULL);
}

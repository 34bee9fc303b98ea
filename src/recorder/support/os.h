/* What the recorder needs from Linux.
 *
 * It calls the kernel directly, so every call is async-signal-safe, leaves errno alone, is no
 * cancellation point, and cannot reach a function that the program has replaced.
 */
#ifndef RECORDER_SUPPORT_OS_H
#define RECORDER_SUPPORT_OS_H

#include "arch.h"

#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>

/* os_call(openat, ...) returns the result, or an errno value negated. */
#define os_call(...) OS_CALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define OS_CALL(name, a, b, c, d, e, f, ...)                                                       \
    arch_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Headers from before Linux 5.14 lack it. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* The kernel's signal sets are smaller than libc's. */
enum { OS_SIGSET_SIZE = 8 };

#define OS_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* A signal's disposition, as the kernel has it. */
typedef void os_handler(int number, siginfo_t *info, void *context);
#define OS_DEFAULT_ACTION NULL
struct os_action {
    os_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for the recorder's own header
extern INTERNAL const Elf64_Ehdr __ehdr_start;

/* Protection is never finer than this, whatever the page size. */
enum { OS_SMALLEST_PAGE = 4096 };

static inline bool os_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

static inline struct os_action os_get_action(int number)
{
    struct os_action action = {0};
    os_call(rt_sigaction, number, NULL, &action, OS_SIGSET_SIZE);
    return action;
}

static inline bool os_action_is_handler(struct os_action action)
{
    return (uintptr_t)action.handler > (uintptr_t)SIG_IGN;
}

size_t os_page_size(void);
size_t os_round_to_pages(size_t size);
uint64_t os_now_ns(clockid_t clock);

/* A file's mtime, or zero. */
uint64_t os_modified_ns(const char *path);

/* The inode that names this process's pid namespace, or zero without /proc. */
uint64_t os_pid_namespace(void);

/* Whether the aligned word that holds this address can be read. */
bool os_readable(uintptr_t address);
bool os_range_readable(uintptr_t address, size_t size);

/* Writes all and returns zero, or returns an errno value. A closed pipe or RLIMIT_FSIZE raises no
 * signal, as the program would have written nothing. */
enum { OS_AT_POSITION = -1 };
int os_write(int fd, const void *bytes, size_t size, off_t offset);

/* Gives zeroed pages of a shared mapping their disk space; fails where a store would get SIGBUS. */
bool os_populate(void *memory, size_t size);

#endif

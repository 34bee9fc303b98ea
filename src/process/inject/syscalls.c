#include "process/inject/syscalls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* Newer than some systems' headers, and the same on every CPU. */
enum { CALL_IO_URING_ENTER = 426, CALL_CLONE3 = 435, CALL_EPOLL_PWAIT2 = 441 };

static enum syscall_kind kind_of_futex(const uint64_t arguments[6])
{
    enum { CONTENDED = 2 };
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    /* The first is how libc waits for a lock, which may be the allocator's. */
    if (operation == FUTEX_WAIT && (uint32_t)arguments[2] == CONTENDED)
        return SYSCALL_OTHER;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ? SYSCALL_WAITS
                                                                     : SYSCALL_OTHER;
}

static enum syscall_kind kind_of_receipt(uint64_t flags)
{
    return flags & MSG_WAITALL ? SYSCALL_DIVISIBLE : SYSCALL_WAITS;
}

static enum syscall_kind kind_of_number(long number)
{
    switch (number) {
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
    case SYS_pause:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
    case CALL_IO_URING_ENTER:
    case SYS_io_getevents:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_accept:
    case SYS_accept4:
    case SYS_msgrcv:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_msgsnd:
    case SYS_connect:
    case SYS_flock:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
        return SYSCALL_WAITS;
    case SYS_openat:
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
        return SYSCALL_READS;
#ifdef SYS_fork
    case SYS_fork:
    case SYS_vfork:
    case SYS_arch_prctl:
#endif
    case SYS_brk:
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_clone:
    case CALL_CLONE3:
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit:
    case SYS_exit_group:
    case SYS_rt_sigreturn:
    case SYS_close:
        return SYSCALL_DELICATE;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_copy_file_range:
    case SYS_getrandom:
        return SYSCALL_DIVISIBLE;
    default:
        return number < 0 ? SYSCALL_NONE : SYSCALL_OTHER;
    }
}

enum syscall_kind syscall_kind(long number, const uint64_t arguments[6])
{
    switch (number) {
    case SYS_futex:
        return kind_of_futex(arguments);
    case SYS_recvfrom:
        return kind_of_receipt(arguments[3]);
    case SYS_recvmsg:
        return kind_of_receipt(arguments[2]);
    case SYS_fcntl:
        return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW ? SYSCALL_WAITS
                                                                                  : SYSCALL_OTHER;
    default:
        return kind_of_number(number);
    }
}

/* What a system call says about the thread that makes it, and what interrupting it would do. */
#ifndef PROCESS_INJECT_SYSCALLS_H
#define PROCESS_INJECT_SYSCALLS_H

#include <stdint.h>

enum syscall_kind {
    SYSCALL_WAITS, /* For an event or a device. libc never does so while it allocates. */
    SYSCALL_READS, /* Or opens. The same, unless the file is one of the kernel's. */
    SYSCALL_NONE,  /* The thread is running. */
    SYSCALL_OTHER,
    SYSCALL_DELICATE,  /* The allocator or fork may be making it, or it is not to be repeated. */
    SYSCALL_DIVISIBLE, /* Interrupted, it would return with part of its work done. */
};

enum syscall_kind syscall_kind(long number, const uint64_t arguments[6]);

#endif

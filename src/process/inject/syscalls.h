/* What a system call says about the thread that makes it, and what interrupting it would do. */
#ifndef PROCESS_INJECT_SYSCALLS_H
#define PROCESS_INJECT_SYSCALLS_H

#include <stdint.h>
#include <sys/types.h>

enum syscall_kind {
    SYSCALL_WAITS, /* For an event. libc never does so while it allocates. */
    SYSCALL_NONE,  /* The thread is running. */
    SYSCALL_OTHER,
    SYSCALL_DELICATE,  /* The allocator or fork may be making it, or it is not to be repeated. */
    SYSCALL_DIVISIBLE, /* Interrupted, it would return with part of its work done. */
};

enum syscall_kind syscall_kind(long number, const uint64_t arguments[6]);

/* Looks without stopping the thread. `arguments` gets those of the call that it is blocked in. */
enum syscall_kind syscall_peek(uint32_t pid, pid_t tid, uint64_t arguments[6]);

#endif

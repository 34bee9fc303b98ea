#include "process/inject/guest_calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define ANY GUEST_ANY
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define SEGMENT (MAP_PRIVATE | MAP_DENYWRITE)

/* The arguments given are those that filters are known to look at. */
#define CALL(...) PADDED(__VA_ARGS__, ANY, ANY, ANY, ANY, ANY, ANY, ANY)
#define PADDED(name, a, b, c, d, e, f, ...)                                                        \
    {                                                                                              \
#name, SYS_##name,                                                                         \
        {                                                                                          \
            a, b, c, d, e, f                                                                       \
        }                                                                                          \
    }

const struct guest_call guest_calls_to_unhook[] = {
    CALL(getpid),
    CALL(gettid),
    CALL(tgkill),
    CALL(rt_sigprocmask),
    CALL(rt_sigreturn),
    CALL(clock_gettime),
    CALL(futex, ANY, FUTEX_WAIT_PRIVATE),
    CALL(futex, ANY, FUTEX_WAKE_PRIVATE),
    CALL(futex, ANY, FUTEX_CMP_REQUEUE_PRIVATE),
    CALL(ppoll),
    CALL(mmap, ANY, ANY, READ_WRITE, ANONYMOUS | MAP_NORESERVE),
    CALL(mmap, ANY, ANY, READ_WRITE, ANONYMOUS | MAP_NORESERVE | MAP_FIXED),
    CALL(mprotect, ANY, ANY, PROT_READ),
    CALL(mprotect, ANY, ANY, READ_WRITE),
    /* For a symbol table beside the code, or a rewritten PLT. */
    CALL(mprotect, ANY, ANY, READ_WRITE | PROT_EXEC),
    CALL(mprotect, ANY, ANY, PROT_READ | PROT_EXEC),
    CALL(madvise, ANY, ANY, MADV_DONTNEED),
    CALL(madvise, ANY, ANY, MADV_NOHUGEPAGE),
    CALL(munmap),
    {0},
};

const struct guest_call guest_calls_to_record[] = {
    /* dlopen, and the malloc that it calls. */
    CALL(openat, ANY, ANY, O_RDONLY | O_CLOEXEC),
    CALL(read),
    CALL(pread64),
    CALL(fstat),
    CALL(newfstatat),
    CALL(close),
    CALL(mmap, ANY, ANY, PROT_READ, SEGMENT),
    CALL(mmap, ANY, ANY, PROT_READ, SEGMENT | MAP_FIXED),
    CALL(mmap, ANY, ANY, PROT_READ | PROT_EXEC, SEGMENT),
    CALL(mmap, ANY, ANY, PROT_READ | PROT_EXEC, SEGMENT | MAP_FIXED),
    CALL(mmap, ANY, ANY, READ_WRITE, SEGMENT | MAP_FIXED),
    CALL(mmap, ANY, ANY, READ_WRITE, ANONYMOUS),
    CALL(mmap, ANY, ANY, READ_WRITE, ANONYMOUS | MAP_FIXED),
    CALL(mprotect, ANY, ANY, PROT_NONE),
    CALL(brk),
    CALL(getrandom),
    /* The recorder. */
    CALL(openat, ANY, ANY, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK),
    CALL(faccessat),
    CALL(readlinkat),
    CALL(getcwd),
    CALL(getppid),
    CALL(getrusage),
    CALL(prctl, PR_GET_NAME),
    CALL(sched_yield),
    CALL(futex, ANY, FUTEX_WAIT),
    CALL(futex, ANY, FUTEX_WAKE),
    CALL(mmap, ANY, ANY, READ_WRITE, MAP_SHARED),
    CALL(mmap, ANY, ANY, PROT_NONE, ANONYMOUS | MAP_NORESERVE),
    CALL(mremap, ANY, ANY, ANY, MREMAP_MAYMOVE),
    CALL(mremap, ANY, ANY, ANY, MREMAP_MAYMOVE | MREMAP_FIXED),
    CALL(madvise, ANY, ANY, MADV_RANDOM),
    CALL(madvise, ANY, ANY, MADV_WIPEONFORK),
    CALL(madvise, ANY, ANY, MADV_POPULATE_WRITE),
    CALL(munlock),
    CALL(sigaltstack),
    CALL(rt_sigaction),
    CALL(rt_sigpending),
    CALL(rt_tgsigqueueinfo),
    {0},
};

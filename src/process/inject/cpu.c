#include "process/inject/cpu.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

bool cpu_transfer(int request, pid_t tid, int kind, const void *bytes, size_t *size)
{
    struct iovec buffer = {(void *)bytes, *size};
    bool done = ptrace(request, tid, (long)kind, &buffer) == 0;
    *size = buffer.iov_len;
    return done;
}

bool cpu_restore_vectors(pid_t tid, const struct cpu_vectors *vectors)
{
    return cpu_transfer(PTRACE_SETREGSET, tid, vectors->kind, vectors->bytes,
                        &(size_t){vectors->size});
}

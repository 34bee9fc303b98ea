/* The calls that libmtrace logs and the recorder has no use for. */
#include "recorder/accounting/blocks.h"
#include "recorder/events/events.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Only programs that were built before glibc 2.26 call it. */
EXPORT void cfree(void *block)
{
    struct event event = EVENT(LEDGER_EVENT_CFREE, .old = block);
    events_begin(&event);
    free(block);
    events_end(&event);
}

/* libc's are nothing but the system calls. */
static ALWAYS_INLINE int lock_pages(enum ledger_event_call call, long number, const void *start,
                                    size_t size)
{
    struct event event = EVENT(call, .size = size, .arguments = {(long)start});
    events_begin(&event);
    long result = arch_syscall(number, (long)start, (long)size, 0, 0, 0, 0);
    event.failed = result != 0;
    events_end(&event);
    if (!event.failed)
        return 0;
    errno = (int)-result;
    return -1;
}

EXPORT int mlock(const void *start, size_t size)
{
    return lock_pages(LEDGER_EVENT_MLOCK, SYS_mlock, start, size);
}

EXPORT int munlock(const void *start, size_t size)
{
    return lock_pages(LEDGER_EVENT_MUNLOCK, SYS_munlock, start, size);
}

EXPORT int munlockall(void)
{
    return lock_pages(LEDGER_EVENT_MUNLOCKALL, SYS_munlockall, NULL, 0);
}

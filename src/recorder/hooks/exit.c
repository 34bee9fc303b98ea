/* The ways out that skip the destructors. They may run in a vfork child. */
#include "recorder/events/mtrace_log.h"
#include "recorder/hooks/next.h"

EXPORT void _exit(int status)
{
    mtrace_log_prepare_to_end();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT __attribute__((alias("_exit"), nothrow, leaf)) __typeof__(_Exit) _Exit;

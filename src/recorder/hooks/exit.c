/* The ways out that skip the destructors. They may run in a vfork child. */
#include "arch.h"
#include "recorder/events/mtrace_log.h"
#include "recorder/exit_scan.h"
#include "recorder/hooks/next.h"

EXPORT void _exit(int status)
{
    mtrace_log_prepare_to_end();
    exit_scan_now((uintptr_t)ARCH_CALLER_SP());
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT __attribute__((alias("_exit"), nothrow, leaf)) __typeof__(_Exit) _Exit;

/* What a scan at exit needs to hear of: the way into main(), and the ways out that skip the
 * destructors. Those may run in a vfork child. */
#include "arch.h"
#include "recorder/events/mtrace_log.h"
#include "recorder/hooks/next.h"
#include "recorder/hooks/redirected.h"
#include "recorder/scan/clearing.h"
#include "recorder/scan/exit_scan.h"
#include "recorder/scan/fatal_signals.h"

EXPORT void _exit(int status)
{
    mtrace_log_prepare_to_end();
    exit_scan_now((uintptr_t)ARCH_CALLER_SP());
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT __attribute__((alias("_exit"), nothrow, leaf)) __typeof__(_Exit) _Exit;

static __typeof__(daemon) *libc_daemon;

/* glibc ends the parent by a call of _exit() that no hook sees. This is not exported, because
 * libraries have variables of that name. */
static int hook_daemon(int keeps_folder, int keeps_streams)
{
    exit_scan_now((uintptr_t)ARCH_CALLER_SP());
    int result = libc_daemon(keeps_folder, keeps_streams);
    exit_scan_withdraw();
    return result;
}

#define START_PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g
static int (*libc_start_main)(START_PARAMETERS);

/* The libraries' constructors have run since the recorder's. The tail call leaves no frame. */
static int hook_start_main(START_PARAMETERS)
{
    clearing_wipe_stack();
    return libc_start_main(a, b, c, d, e, f, g);
}

void exit_redirect(struct redirections *list)
{
    libc_daemon = next_redirect_libc(list, "daemon", hook_daemon);
    libc_start_main = next_redirect_libc(list, "__libc_start_main", hook_start_main);
    fatal_signals_redirect(list);
}

#include "recorder/lifecycle/startup.h"

#include "recorder/accounting/ledger_file.h"
#include "recorder/accounting/shadow.h"
#include "recorder/events/events.h"
#include "recorder/hooks/musl_malloc.h"
#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/control.h"
#include "recorder/lifecycle/environment.h"
#include "recorder/lifecycle/front_end.h"
#include "recorder/lifecycle/recording.h"
#include "recorder/scan/clearing.h"
#include "recorder/support/os.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

enum { DETACHED, CHANGING, ATTACHED };
static _Atomic int stage_of_attachment;

static bool begin_change(int from)
{
    return atomic_compare_exchange_strong(&stage_of_attachment, &from, CHANGING);
}

/* The first call may come before libc has set `environ`, but the kernel's copy is there. */
static char **initial_arguments(void)
{
    return (char **)libc_initial_stack() + 1;
}

static char **current_environment(void)
{
    return environ ? environ : initial_arguments() + *libc_initial_stack() + 1;
}

struct ledger_header *startup(void)
{
    enum { NOT_BOUND, BINDING, BOUND };
    static _Atomic int stage;
    int seen = NOT_BOUND;
    if (!atomic_compare_exchange_strong(&stage, &seen, BINDING)) {
        /* Only a program with its own malloc can have started a thread this early. */
        while (stage != BOUND)
            os_call(sched_yield);
        return active_ledger;
    }
    int saved_errno = errno;
    shadow_init();
    next_bind();
    if (libc_is_musl())
        musl_malloc_adapt();
    modes &= ~MODE_UNBOUND;
    stage = BOUND;
    char **environment = getauxval(AT_SECURE) ? NULL : current_environment();
    if (front_end_start)
        front_end_start(environment, initial_arguments());
    const char *output = front_end_start || !environment ? NULL : environment_init(environment);
    if (output && !recording_start(output, initial_arguments(), false))
        ledger_file_complain();
    if (active_ledger && active_ledger->options & LEDGER_OPTION_LEAKS)
        environment_keep_glib_setting();
    errno = saved_errno;
    return active_ledger;
}

__attribute__((constructor)) static void start_before_main(void)
{
    const struct ledger_header *header = startup();
    if (header && header->options & LEDGER_OPTION_LEAKS)
        clearing_wipe_stack();
}

EXPORT int hl_recorder_attach(const char *output)
{
    if (startup() || !begin_change(DETACHED))
        return EBUSY;
    int saved_errno = errno;
    bool started = recording_start(environment_set_output(output), initial_arguments(), true);
    errno = saved_errno;
    stage_of_attachment = started ? ATTACHED : DETACHED;
    return started ? 0 : EIO;
}

EXPORT int hl_recorder_detach(void)
{
    if (!begin_change(ATTACHED))
        return ESRCH;
    recording_stop();
    stage_of_attachment = DETACHED;
    return 0;
}

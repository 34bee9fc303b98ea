#include "recorder/startup.h"

#include "recorder/environment.h"
#include "recorder/hooks/next.h"
#include "recorder/launches.h"
#include "recorder/os.h"
#include "recorder/thread.h"

#include <errno.h>
#include <sys/auxv.h>

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier): the loader's name

static struct ledger_header *_Atomic ledger;

/* The first call may come before libc has set `environ`, but the kernel's copy is there. */
static char **initial_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

static char **current_environment(void)
{
    return environ ? environ : initial_arguments() + *(const uintptr_t *)__libc_stack_end + 1;
}

static bool install_hooks(void)
{
    static struct redirections list;
    next_redirect(&list);
    operators_redirect(&list);
    extensions_redirect(&list);
    return redirections_apply(&list);
}

static void start_recording(void)
{
    const char *output = getauxval(AT_SECURE) ? NULL : environment_init(current_environment());
    struct ledger_header *header = output ? ledger_file_open(output) : NULL;
    if (!header)
        return;
    loaded_init();
    thread_set_up();
    const struct link_map *allocator = next.own_malloc ? next.own_malloc : next.allocator;
    struct program program = {
        .executable = loaded_executable_path(),
        .allocator = allocator ? allocator->l_name : "",
        .arguments = initial_arguments(),
        .flags = next.own_malloc ? LEDGER_IMAGE_OWN_MALLOC : 0,
        .losses = install_hooks() ? 0 : LEDGER_LOSS_NO_REDIRECTION,
    };
    process_set_up(header, &program);
    const char *name = (const char *)getauxval(AT_EXECFN);
    launches_arrive(header, name ? name : "");
    ledger = header;
}

__attribute__((constructor)) struct ledger_header *startup(void)
{
    enum { NOT_BOUND, BINDING, BOUND };
    static _Atomic int stage;
    int seen = NOT_BOUND;
    if (!atomic_compare_exchange_strong(&stage, &seen, BINDING)) {
        /* Only a program with its own malloc can have started a thread this early. */
        while (stage != BOUND)
            os_call(sched_yield);
        return ledger;
    }
    int saved_errno = errno;
    next_bind();
    stage = BOUND;
    tls.muted = true;
    start_recording();
    tls.muted = false;
    errno = saved_errno;
    return ledger;
}

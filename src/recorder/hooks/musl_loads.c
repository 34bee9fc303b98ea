#include "recorder/hooks/musl_loads.h"

#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/process.h"

static musl_loads_listener *tell;
static const struct link_map *last_known; /* musl unloads nothing. */
static libc_handler *tell_debugger;
static __typeof__(dlopen) *real_dlopen;

static void skip_to_last(void)
{
    while (last_known->l_next)
        last_known = last_known->l_next;
}

/* dlopen tells debuggers once its libraries are there to stay. Their function is too short to
 * patch, and they put a breakpoint on it, so its calls are changed. */
static void hook_debug_state(void)
{
    if (last_known->l_next)
        tell(last_known->l_next);
    skip_to_last();
    tell_debugger();
}

/* musl's dlopen does not look at its caller. */
static void *hook_dlopen(const char *path, int flags)
{
    void *library = real_dlopen(path, flags);
    struct process *process = library && last_known->l_next ? process_current_or_start() : NULL;
    if (process)
        process->image.shared->flags |= LEDGER_IMAGE_UNPLANNED;
    return library;
}

void musl_loads_watch(musl_loads_listener *listener)
{
    tell = listener;
    last_known = libc_first_module();
    skip_to_last();
    struct definition opener = dynamic_find_in("dlopen", next.libc);
    tell_debugger = dynamic_address(dynamic_find_in("_dl_debug_state", next.libc));
    if (redirect_calls(opener, tell_debugger, hook_debug_state))
        return;
    static struct redirections list;
    real_dlopen = next_redirect_libc(&list, "dlopen", hook_dlopen);
    redirections_apply(&list);
}

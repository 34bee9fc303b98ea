#include "recorder/hooks/musl_loads.h"

#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/support/os.h"

static musl_loads_listener *tell;
static const struct link_map *last_known; /* musl unloads nothing. */
static size_t known_count;
static libc_handler *tell_debugger;
static __typeof__(dlopen) *real_dlopen;

/* dlopen tells debuggers once its libraries are there to stay. Their function is too short to
 * patch, and they put a breakpoint on it, so its calls are changed. */
static void hook_debug_state(void)
{
    for (; last_known->l_next; known_count++)
        tell(last_known = last_known->l_next, false);
    tell_debugger();
}

static int count_module(struct dl_phdr_info *module, size_t size, void *count)
{
    (void)module;
    (void)size;
    ++*(size_t *)count;
    return 0;
}

/* musl's dlopen does not look at its caller. */
static void *hook_dlopen(const char *path, int flags)
{
    void *library = real_dlopen(path, flags);
    /* Any beyond these may yet fail to load, and go again. */
    size_t count = 0;
    dl_iterate_phdr(count_module, &count);
    /* A lock that a forked child finds open. */
    static _Atomic long busy_pid;
    for (long pid = os_call(getpid); atomic_exchange(&busy_pid, pid) == pid;)
        os_call(sched_yield);
    for (; known_count < count; known_count++)
        tell(last_known = last_known->l_next, true);
    busy_pid = 0;
    return library;
}

void musl_loads_watch(musl_loads_listener *listener)
{
    tell = listener;
    for (const struct link_map *link = libc_first_module(); link; link = link->l_next) {
        last_known = link;
        known_count++;
    }
    struct definition opener = dynamic_find_in("dlopen", next.libc);
    tell_debugger = dynamic_address(dynamic_find_in("_dl_debug_state", next.libc));
    if (redirect_calls(opener, tell_debugger, hook_debug_state))
        return;
    static struct redirections list;
    real_dlopen = next_redirect_libc(&list, "dlopen", hook_dlopen);
    redirections_apply(&list);
}

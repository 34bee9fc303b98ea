#include "recorder/scan/fatal_signals.h"

#include "recorder/hooks/next.h"
#include "recorder/libc/libc.h"
#include "recorder/scan/exit_scan.h"
#include "recorder/scan/hold.h"
#include "recorder/static/host.h"
#include "recorder/support/deferral.h"
#include "recorder/support/os.h"

static const int caught[] = {SIGHUP, SIGINT, SIGTERM};

/* What the kernel's disposition no longer shows, by signal. A vfork child that restores the
 * defaults changes only the first, which means nothing to them. */
static unsigned long default_flags[SIGTERM + 1];
static os_handler *one_shot_handlers[SIGTERM + 1];

static __typeof__(sigaction) *libc_sigaction;

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    /* The first process of a namespace does not die of them. */
    if (os_call(getpid) != 1 && !deferral_takes(number))
        exit_scan_and_die(number, context);
}

static void interpose(int number);

/* The kernel has just restored the default, and such a handler often raises the signal again. */
static void on_one_shot_signal(int number, siginfo_t *info, void *context)
{
    os_handler *handler = one_shot_handlers[number];
    interpose(number);
    handler(number, info, context);
}

static void interpose(int number)
{
    struct os_action action = os_get_action(number), ours = action, replaced = {0};
    if (action.handler == OS_DEFAULT_ACTION) {
        default_flags[number] = action.flags;
        ours = hold_action(on_fatal_signal, action.mask);
    } else if (action.flags & SA_RESETHAND && os_action_is_handler(action) &&
               action.handler != on_one_shot_signal) {
        one_shot_handlers[number] = action.handler;
        ours.handler = on_one_shot_signal;
    } else {
        return;
    }
    os_call(rt_sigaction, number, &ours, &replaced, OS_SIGSET_SIZE);
    /* Another thread has just chosen a disposition. */
    if (replaced.handler != action.handler && replaced.handler != ours.handler)
        os_call(rt_sigaction, number, &replaced, NULL, OS_SIGSET_SIZE);
}

void fatal_signals_catch(void)
{
    /* A static executable that has no sigaction() cannot notice. */
    bool can_hide = libc_sigaction || host_is_static();
    for (size_t i = 0; can_hide && i < COUNT_OF(caught); i++) {
        libc_in_use()->announce_handler(caught[i]);
        interpose(caught[i]);
    }
}

static void *as_the_program_set_it(int number, void *handler)
{
    if (handler == on_one_shot_signal)
        return one_shot_handlers[number];
    return handler == on_fatal_signal ? (void *)SIG_DFL : handler;
}

static void note_change(int number)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        if (caught[i] == number)
            interpose(number);
}

static int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = libc_sigaction(number, action, old);
    if (result != 0)
        return result;
    if (old && old->sa_sigaction == on_fatal_signal)
        old->sa_flags = (int)default_flags[number];
    if (old)
        old->sa_handler = as_the_program_set_it(number, old->sa_handler);
    if (action)
        note_change(number);
    return 0;
}

#define SIGNAL_HOOK(name)                                                                          \
    static __typeof__(signal) *libc_##name;                                                        \
    static sighandler_t hook_##name(int number, sighandler_t handler)                              \
    {                                                                                              \
        sighandler_t old = as_the_program_set_it(number, libc_##name(number, handler));            \
        note_change(number);                                                                       \
        return old;                                                                                \
    }

SIGNAL_HOOK(signal)
SIGNAL_HOOK(sysv_signal)
SIGNAL_HOOK(sigset)

void fatal_signals_redirect(struct redirections *list)
{
    libc_sigaction = next_redirect_libc(list, "sigaction", hook_sigaction);
    /* Before glibc 2.34, libpthread has a twin that comes first. */
    struct definition twin = dynamic_find("pthread_sigqueue", libc_first_module());
    if (twin.module && twin.module != next.libc) {
        redirections_add(list, dynamic_find_in("sigaction", twin.module), hook_sigaction, true);
        redirections_add(list, dynamic_find_in("__sigaction", twin.module), hook_sigaction, true);
    }
    libc_signal = next_redirect_libc(list, "signal", hook_signal);
    libc_sigset = next_redirect_libc(list, "sigset", hook_sigset);
    libc_sysv_signal = next_redirect_libc(list, "sysv_signal", hook_sysv_signal);
    next_redirect_libc(list, "__sigaction", hook_sigaction);
    next_redirect_libc(list, "bsd_signal", hook_signal);
    next_redirect_libc(list, "ssignal", hook_signal);
    next_redirect_libc(list, "__sysv_signal", hook_sysv_signal);
}

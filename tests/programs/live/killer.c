/* Preloaded into heapledger, it kills it just after its KILL_AT'th step with another process's
 * thread: a ptrace request that changes something, or a wait that finds a stop. Between two steps
 * nothing happens that the thread could notice. The first to be seized is sent SEND_SIGNAL. */
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static long steps;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static void count_step(void)
{
    if (++steps == setting("KILL_AT"))
        raise(SIGKILL);
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list list;
    va_start(list, request);
    pid_t tid = va_arg(list, pid_t);
    void *address = va_arg(list, void *), *data = va_arg(list, void *);
    va_end(list);
    long result = ((typeof(ptrace) *)dlsym(RTLD_NEXT, "ptrace"))(request, tid, address, data);
    if (request == PTRACE_SEIZE && steps == 0)
        kill(tid, (int)setting("SEND_SIGNAL"));
    if (request != PTRACE_GETREGSET && request != PTRACE_GETSIGMASK && request != PTRACE_PEEKTEXT &&
        request != PTRACE_POKETEXT)
        count_step();
    return result;
}

int waitid(idtype_t kind, id_t id, siginfo_t *report, int options)
{
    int result = ((typeof(waitid) *)dlsym(RTLD_NEXT, "waitid"))(kind, id, report, options);
    if (result == 0 && report->si_pid)
        count_step();
    return result;
}

#include "process/inject/refusal.h"

#include "process/procfs/proc_file.h"
#include "process/procfs/proc_stat.h"
#include "process/procfs/proc_status.h"

#include <errno.h>
#include <glib.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OR_RUN ", or start it with heapledger run --paused"

enum { YAMA_DESCENDANTS = 1, YAMA_ADMIN = 2, YAMA_NOBODY = 3 };

static bool is_untraced(uint32_t pid, uint32_t tid, struct error *error)
{
    uint32_t tracer = status_number(tid, "TracerPid", STATUS_FIRST);
    return !tracer ||
           error_set(error, "process %u: is being traced by process %u; detach that debugger first",
                     pid, tracer);
}

bool refusal_foresee_reading(uint32_t pid, struct error *error)
{
    struct proc_stat stat;
    if (!proc_stat_read(pid, &stat))
        return error_set(error, "process %u: there is no such process", pid);
    uint32_t group = status_number(pid, "Tgid", STATUS_FIRST);
    if (group != pid)
        return error_set(error, "%u is a thread; its process is %u", pid, group);
    if (pid == (uint32_t)getpid())
        return error_set(error, "process %u: is this heapledger itself", pid);
    return is_untraced(pid, proc_living_thread(pid), error);
}

bool refusal_foresee(uint32_t pid, struct error *error)
{
    if (!refusal_foresee_reading(pid, error))
        return false;
    uint32_t tid = proc_living_thread(pid);
    g_autofree char *state = status_text(tid, "State", STATUS_FIRST);
    if (state && state[0] == 'T')
        return error_set(error, "process %u: is stopped; let it go on with kill -CONT %u", pid,
                         pid);
    if (status_number(tid, "Seccomp", STATUS_FIRST) == SECCOMP_MODE_STRICT)
        return error_set(
            error,
            "process %u: is in strict seccomp mode, where loading the recorder would kill it", pid);
    return true;
}

static bool may_trace_anyone(void)
{
    g_autofree char *set = status_text((uint32_t)getpid(), "CapEff", STATUS_FIRST);
    return set && g_ascii_strtoull(set, NULL, 16) >> CAP_SYS_PTRACE & 1;
}

static int yama_scope(void)
{
    g_autofree char *text = NULL;
    return g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL)
               ? text[0] - '0'
               : 0;
}

/* The kernel gives such a process's files in /proc to root. */
static bool is_undumpable(uint32_t pid)
{
    g_autofree char *path = proc_path(pid, "mem");
    struct stat file;
    return stat(path, &file) == 0 && file.st_uid != getuid();
}

static const char *reason(uint32_t pid)
{
    int scope = yama_scope();
    if (scope >= YAMA_NOBODY)
        return "kernel.yama.ptrace_scope is 3, which forbids ptrace until the machine restarts; "
               "start it with heapledger run --paused";
    if (may_trace_anyone())
        return "a seccomp filter or a security module (SELinux, AppArmor) forbids ptrace; attach "
               "from outside the sandbox" OR_RUN;
    if (geteuid() == 0)
        return "this root lacks CAP_SYS_PTRACE; give the container --cap-add SYS_PTRACE, or attach "
               "from its host";
    if (status_number(pid, "Uid", STATUS_FIRST) != getuid())
        return "it belongs to another user; use sudo";
    if (is_undumpable(pid))
        return "it is not dumpable, as after setuid or PR_SET_DUMPABLE; use sudo";
    if (scope == YAMA_DESCENDANTS || scope == YAMA_ADMIN)
        return "kernel.yama.ptrace_scope forbids it; use sudo, or set that to 0 with sysctl" OR_RUN;
    return "it has privileges that you lack, or a sandbox forbids ptrace; use sudo" OR_RUN;
}

static bool explain(uint32_t pid, int cause, struct error *error)
{
    bool is_refusal = cause == EPERM || cause == EACCES || cause == ENOSYS;
    return error_set(error, "process %u: cannot attach: %s", pid,
                     is_refusal ? reason(pid) : strerror(cause));
}

bool refusal_explain(uint32_t pid, int cause, struct error *error)
{
    return refusal_foresee(pid, error) && explain(pid, cause, error);
}

bool refusal_explain_reading(uint32_t pid, uint32_t tid, int cause, struct error *error)
{
    return is_untraced(pid, tid, error) && explain(pid, cause, error);
}

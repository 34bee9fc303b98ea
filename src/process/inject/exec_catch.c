#include "process/inject/exec_catch.h"

#include "process/procfs/proc_stat.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENT_SHIFT = 8 };

bool exec_catch_begin(struct exec_catch *self, pid_t pid, pid_t tid, bool follows_vfork)
{
    *self = (struct exec_catch){pid, tid, follows_vfork, false};
    long options = PTRACE_O_TRACEEXEC | (follows_vfork ? PTRACE_O_TRACEVFORK : 0);
    return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0;
}

/* A tracee's parent learns of its end only once the tracer has. This process's own children are
 * left to the thread that waits for them. */
static void pass_on_end(const struct exec_catch *self)
{
    struct proc_stat stat = {0};
    proc_stat_read((uint32_t)self->pid, &stat);
    if (self->tid != self->pid || stat.parent_pid != (uint32_t)getpid())
        waitpid(self->tid, NULL, __WALL | WNOHANG);
}

static enum exec_catch_state look_for_end(struct exec_catch *self)
{
    siginfo_t report = {0};
    if (waitid(P_PID, (id_t)self->tid, &report, __WALL | WEXITED | WNOHANG | WNOWAIT) == 0) {
        /* A thread whose id has changed takes no request until that stop has been collected. */
        if (report.si_code == CLD_TRAPPED && report.si_status >> EVENT_SHIFT == PTRACE_EVENT_EXEC)
            waitid(P_PID, (id_t)self->tid, &report, __WALL | WSTOPPED | WNOHANG);
        if (!report.si_pid || report.si_code == CLD_TRAPPED)
            return EXEC_CATCH_WAITING;
        pass_on_end(self);
        return EXEC_CATCH_OVER;
    }
    if (self->tid == self->pid || self->is_given_up)
        return EXEC_CATCH_OVER;
    /* A thread takes over its process's id during exec. */
    self->tid = self->pid;
    return EXEC_CATCH_WAITING;
}

static void move_to_child(struct exec_catch *self)
{
    unsigned long child = 0;
    if (ptrace(PTRACE_GETEVENTMSG, self->tid, NULL, &child) != 0)
        return;
    exec_catch_release(self);
    *self = (struct exec_catch){(pid_t)child, (pid_t)child, false, self->is_given_up};
}

enum exec_catch_state exec_catch_poll(struct exec_catch *self)
{
    siginfo_t stop;
    if (ptrace(PTRACE_GETSIGINFO, self->tid, NULL, &stop) != 0)
        return look_for_end(self);
    int event = stop.si_code > 0 ? stop.si_code >> EVENT_SHIFT : 0;
    long signal = event ? 0 : stop.si_signo;
    if (event == PTRACE_EVENT_VFORK && self->follows_vfork) {
        move_to_child(self);
        return EXEC_CATCH_WAITING;
    }
    if (self->is_given_up) {
        ptrace(PTRACE_DETACH, self->tid, NULL, signal);
        return EXEC_CATCH_OVER;
    }
    if (event == PTRACE_EVENT_EXEC)
        return EXEC_CATCH_AT_EXEC;
    bool is_job_stop = event == PTRACE_EVENT_STOP && stop.si_signo != SIGTRAP;
    ptrace(is_job_stop ? PTRACE_LISTEN : PTRACE_CONT, self->tid, NULL, signal);
    return EXEC_CATCH_WAITING;
}

void exec_catch_give_up(struct exec_catch *self)
{
    if (!self->is_given_up)
        ptrace(PTRACE_INTERRUPT, self->tid, NULL, NULL);
    self->is_given_up = true;
}

void exec_catch_release(const struct exec_catch *self)
{
    ptrace(PTRACE_DETACH, self->tid, NULL, NULL);
}

#include "process/inject/tracee.h"

#include "base/signals.h"
#include "base/task.h"
#include "process/inject/syscalls.h"
#include "process/procfs/proc_stat.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* Only a thread in uninterruptible sleep takes longer to stop. */
#define STOPPING_NS (2 * SECOND_NS)
#define NEXT_CALL_NS (2 * MILLISECOND_NS)
#define DIVISIBLE_CALL_NS SECOND_NS

enum { CALL_STOP = SIGTRAP | 0x80, EVENT_SHIFT = 8 };

static enum tracee_stop classify(struct tracee *tracee, const siginfo_t *report)
{
    if (report->si_code != CLD_TRAPPED || !cpu_read(tracee->tid, &tracee->state))
        return TRACEE_GONE;
    if (report->si_status >> EVENT_SHIFT == PTRACE_EVENT_STOP)
        return TRACEE_INTERRUPTED;
    if (report->si_status == CALL_STOP)
        return TRACEE_AT_CALL;
    tracee->signal = report->si_status;
    return TRACEE_SIGNALLED;
}

/* A stop is only looked at: collecting it would lose its signal, should this process die next. */
static enum tracee_stop await(struct tracee *tracee, uint64_t timeout_ns)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + timeout_ns;
    for (;;) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        siginfo_t report = {0};
        if (waitid(P_PID, (id_t)tracee->tid, &report,
                   __WALL | WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0 ||
            report.si_pid)
            return tracee->stop = classify(tracee, &report);
        if (now_ns >= deadline_ns)
            return tracee->stop = TRACEE_RUNNING;
        signals_take(SIGNALS(SIGCHLD), NULL, deadline_ns - now_ns);
    }
}

static void resume(struct tracee *tracee, int request)
{
    if (tracee->stop != TRACEE_RUNNING)
        ptrace(request, tracee->tid, NULL, (long)tracee->signal);
    tracee->signal = 0;
}

enum tracee_stop tracee_step(struct tracee *tracee, uint64_t timeout_ns)
{
    resume(tracee, PTRACE_SYSCALL);
    return await(tracee, timeout_ns);
}

enum tracee_stop tracee_run(struct tracee *tracee, uint64_t timeout_ns)
{
    resume(tracee, PTRACE_CONT);
    return await(tracee, timeout_ns);
}

enum tracee_stop tracee_interrupt(struct tracee *tracee)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    resume(tracee, PTRACE_CONT);
    return await(tracee, STOPPING_NS);
}

/* The kernel restarts most calls by itself, but not epoll_wait and a few more. */
static void undo_interruption(struct tracee *tracee)
{
    const struct cpu_state *state = &tracee->state;
    bool stopped = tracee->stop == TRACEE_INTERRUPTED || tracee->stop == TRACEE_SIGNALLED;
    if (stopped && state->call != CPU_NO_CALL && state->result == -EINTR &&
        syscall_kind(state->call, state->arguments) != SYSCALL_DELICATE)
        cpu_repeat_call(tracee->tid, state,
                        tracee->knows_first_argument ? &tracee->first_argument : NULL);
}

/* Returns zero or an errno. After zero, release() is due, wherever the thread is. */
static int catch_thread(struct tracee *tracee, uint32_t pid, pid_t tid)
{
    struct proc_call call;
    bool in_call = proc_call_read(pid, (uint32_t)tid, &call);
    enum syscall_kind kind =
        in_call ? syscall_kind((long)call.number, call.arguments) : SYSCALL_NONE;
    if (kind == SYSCALL_DIVISIBLE || kind == SYSCALL_DELICATE)
        return EAGAIN;
    *tracee = (struct tracee){
        .tid = tid, .knows_first_argument = in_call, .first_argument = call.arguments[0]};
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return errno;
    tracee_interrupt(tracee);
    undo_interruption(tracee);
    if (tracee->stop != TRACEE_INTERRUPTED || tracee->state.call == CPU_NO_CALL)
        return 0;
    if (tracee_step(tracee, NEXT_CALL_NS) == TRACEE_RUNNING)
        tracee_interrupt(tracee);
    return 0;
}

bool tracee_is_caught(const struct tracee *tracee)
{
    return tracee->stop == TRACEE_AT_CALL ||
           (tracee->stop == TRACEE_INTERRUPTED && tracee->state.call == CPU_NO_CALL);
}

/* Detaching at the entry would interrupt the call, with nobody left to undo that. */
static void see_call_through(struct tracee *tracee)
{
    enum syscall_kind kind = syscall_kind(tracee->state.call, tracee->state.arguments);
    tracee->knows_first_argument = true;
    tracee->first_argument = tracee->state.arguments[0];
    if (kind == SYSCALL_DIVISIBLE || kind == SYSCALL_DELICATE)
        tracee_step(tracee, DIVISIBLE_CALL_NS);
    else
        tracee_interrupt(tracee);
}

static void release(struct tracee *tracee)
{
    if (tracee->stop == TRACEE_AT_CALL)
        see_call_through(tracee);
    if (tracee->stop == TRACEE_RUNNING)
        tracee_interrupt(tracee);
    undo_interruption(tracee);
    resume(tracee, PTRACE_DETACH);
}

static gpointer act_as_tracer(gpointer data)
{
    struct loan *loan = data;
    uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    struct tracee tracee;
    int cause = catch_thread(&tracee, loan->pid, loan->tid);
    if (cause)
        return GINT_TO_POINTER(cause);
    loan->use(&tracee, loan->data);
    release(&tracee);
    loan->pause_ns = clock_ns(CLOCK_MONOTONIC) - before_ns;
    return NULL;
}

int tracee_borrow(struct loan *loan)
{
    struct task tracer;
    return task_start(&tracer, TASK_USUAL, act_as_tracer, loan)
               ? GPOINTER_TO_INT(task_finish(&tracer))
               : ENOMEM;
}

#include "process/launch/relay.h"

#include "base/cleanup.h"
#include "base/signals.h"
#include "base/task.h"
#include "process/launch/witness.h"
#include "process/procfs/proc_stat.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/wait.h>

#define SENDER_PATIENCE_NS (50 * MILLISECOND_NS)

enum { SENDER_LOOK_US = 200, MOST_MERGED = 16 };

static bool is_job_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* timeout signals its child and then the group, and systemd one process after another. Without
 * this process in between, the kernel would merge the two. */
static void let_sender_finish(pid_t sender)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + SENDER_PATIENCE_NS;
    struct proc_stat stat;
    while (proc_stat_read((uint32_t)sender, &stat) && stat.is_busy &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        g_usleep(SENDER_LOOK_US);
}

/* The kernel signals a group's youngest process first, so the witness has had it by now. */
static bool was_sent_to_group(const siginfo_t *info)
{
    if (info->si_code != SI_USER && info->si_code != SI_KERNEL)
        return false;
    bool saw = witness_saw(info);
    if (info->si_signo >= SIGRTMIN || info->si_code == SI_KERNEL)
        return saw;
    if (!saw) {
        let_sender_finish(info->si_pid);
        saw = witness_saw(info);
    }
    /* One that has come meanwhile may be the same one to the witness. */
    siginfo_t again;
    for (int i = 0; saw && i < MOST_MERGED && signals_take(SIGNALS(info->si_signo), &again, 0) > 0;
         i++)
        witness_saw(&again);
    return saw;
}

/* Continuing a process cancels a stop that it has not yet acted on. */
static bool is_cancelled_stop(int number)
{
    sigset_t pending;
    return is_job_stop(number) && sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

static bool should_forward(const struct relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    /* Then it was meant for the parent. This comes first, while a brief sender may still be there.
     */
    bool from_inside =
        info->si_code <= 0 && (info->si_pid == relay->child ||
                               proc_descends_from((uint32_t)info->si_pid, (uint32_t)getpid()));
    bool to_group = was_sent_to_group(info), has_left = getpgid(relay->child) != getpgrp();
    /* A hang-up is the one thing that a terminal tells only the session's leader. */
    if (info->si_code > 0 && (number == SIGHUP || number == SIGCONT) && getsid(0) == getpid())
        return true;
    /* In this process's place, as a group's leader, the child could not have left the keyboard. */
    if (info->si_code > 0)
        return to_group && has_left && getpgrp() == getpid() && number != SIGTTIN &&
               number != SIGTTOU;
    if (number == SIGCONT)
        return relay->child_stop != 0;
    if ((to_group && !has_left) || is_cancelled_stop(number))
        return false;
    return !from_inside;
}

static void stop_self(struct relay *relay, int number)
{
    relay->asked_to_stop = false;
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, SIGNALS(number), NULL);
    pthread_sigmask(SIG_BLOCK, SIGNALS(number), NULL);
}

static bool is_in_foreground(void)
{
    CLEANUP(fd_close) int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

/* A child that was stopped on its own, as by a debugger, will be continued on its own too. */
static void follow_stop(struct relay *relay)
{
    if (relay->asked_to_stop && (relay->child_stop || !relay->child))
        stop_self(relay, relay->child_stop ? relay->child_stop : SIGTSTP);
}

static void forward(const struct relay *relay, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(relay->child, info->si_signo, info->si_value);
    else
        kill(relay->child, info->si_signo);
}

/* The shell continues the whole group, and then the child needs no second SIGCONT. */
static void notice_continued(struct relay *relay)
{
    siginfo_t info = {0};
    if (relay->child && waitid(P_PID, relay->child, &info, WCONTINUED | WNOHANG) == 0 &&
        info.si_pid)
        relay->child_stop = 0;
    relay->asked_to_stop = false;
}

void relay_sleep(struct relay *relay, uint64_t timeout_ns)
{
    sigset_t signals = task_blockable_signals();
    siginfo_t info;
    int number = signals_take(&signals, &info, timeout_ns);
    if (number < 0 || number == SIGCHLD)
        return;
    if (number == SIGCONT)
        notice_continued(relay);
    if (!relay->child)
        relay->asked_to_end |=
            number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    else if (should_forward(relay, &info))
        forward(relay, &info);
    if (is_job_stop(number) && !is_cancelled_stop(number)) {
        relay->asked_to_stop = true;
        follow_stop(relay);
    }
}

pid_t relay_reap(struct relay *relay, pid_t which, int *status)
{
    for (;;) {
        pid_t pid = waitpid(which, status, WNOHANG | WUNTRACED | WCONTINUED);
        if (pid <= 0)
            return pid;
        if (WIFEXITED(*status) || WIFSIGNALED(*status)) {
            if (pid == relay->child)
                *relay = (struct relay){0};
            return pid;
        }
        if (pid != relay->child)
            continue;
        relay->child_stop = WIFSTOPPED(*status) ? WSTOPSIG(*status) : 0;
        /* An editor reads Ctrl-Z as a key, and stops only itself. */
        relay->asked_to_stop |= relay->child_stop == SIGTSTP && is_in_foreground();
        follow_stop(relay);
    }
}

void relay_allow_interrupt(void)
{
    witness_stop();
    const sigset_t *keys = SIGNALS(SIGINT, SIGQUIT, SIGTSTP);
    /* What is pending was for the program, and may be what ended it. */
    while (signals_take(keys, NULL, 0) > 0) {
    }
    pthread_sigmask(SIG_UNBLOCK, keys, NULL);
}

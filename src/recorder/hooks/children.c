/* The ways to make a child that pass no exported hook: clone, _Fork, wordexp and syscall().
 *
 * An image says whether it made any child through libc. One that has waited for a child without
 * having made any so, as a Go program does, may have started a program without the recorder.
 */
#include "recorder/hooks/exec.h"
#include "recorder/hooks/next.h"
#include "recorder/hooks/redirected.h"
#include "recorder/libc/libc.h"
#include "recorder/lifecycle/launches.h"
#include "recorder/lifecycle/process.h"
#include "recorder/support/clock.h"
#include "recorder/support/os.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <wordexp.h>

enum { CLONE3 = 435 }; /* Older headers lack SYS_clone3. */

static void expect_fork(void)
{
    process_current_or_start();
    process_expect_child();
}

/* Neither clone nor syscall has more arguments, and all are integers or pointers. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g
#define ARGUMENTS a, b, c, d, e, f, g

typedef long entry_point(PARAMETERS);

static entry_point *real_clone, *real_syscall;
static pid_t (*real_fork)(void);
static __typeof__(wordexp) *real_wordexp;

static long hook_clone(PARAMETERS)
{
    process_expect_child();
    return real_clone(ARGUMENTS);
}

static pid_t hook_fork(void)
{
    process_expect_child();
    return real_fork();
}

static bool makes_child(long number)
{
#ifdef SYS_fork
    if (number == SYS_fork || number == SYS_vfork)
        return true;
#endif
    return number == SYS_clone || number == CLONE3;
}

/* The tail call matters to a child that returns on another stack. */
static long hook_syscall(PARAMETERS)
{
    if (a == SYS_execve)
        return exec_directly((const char *)b, (char **)c, (char **)d);
    if (a == SYS_execveat)
        return exec_at((int)b, (const char *)c, (char **)d, (char **)e, (int)f);
    clock_note_call(a, b, c, d);
    if (makes_child(a))
        process_expect_child();
    return real_syscall(ARGUMENTS);
}

static long faults_of_children(void)
{
    struct rusage usage = {0};
    return os_call(getrusage, RUSAGE_CHILDREN, &usage) == 0 ? usage.ru_minflt : -1;
}

/* Its shell gets the process's own environment, and its command cannot be changed. */
static int hook_wordexp(const char *words, wordexp_t *result, int flags)
{
    if (flags & WRDE_NOCMD || !(strstr(words, "$(") || strchr(words, '`')))
        return real_wordexp(words, result, flags);
    process_expect_child();
    if (!exec_shell_would_be_missed())
        return real_wordexp(words, result, flags);
    /* The marks may be quoted, or those of arithmetic. */
    long before = faults_of_children();
    int error = real_wordexp(words, result, flags);
    if (before < 0 || faults_of_children() != before)
        launches_note_unreachable(active_ledger, "The shell of wordexp()");
    return error;
}

void children_redirect(struct redirections *list)
{
    real_clone = next_redirect_libc(list, "clone", hook_clone);
    real_fork = next_redirect_libc(list, "_Fork", hook_fork);
    real_syscall = next_redirect_libc(list, "syscall", hook_syscall);
    real_wordexp = next_redirect_libc(list, "wordexp", hook_wordexp);
    libc_in_use()->at_fork(expect_fork, NULL, NULL);
}

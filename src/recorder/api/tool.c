#include "recorder/api/tool.h"

#include "recorder/lifecycle/process.h"
#include "recorder/loader/loaded.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 32768, MOST_VARIABLES = 4096, LAST_SIGNAL = 64 };

struct job {
    _Alignas(16) char waiter_stack[STACK_SIZE], starter_stack[STACK_SIZE];
    char library[PATH_MAX], program[PATH_MAX];
    char *environment[MOST_VARIABLES + 1];
    const char *const *arguments;
    int input, error;
};

/* The library may have been loaded through a link. */
static bool find_program(struct job *job)
{
    struct loaded_module self;
    struct text path = text_in(job->library, sizeof job->library);
    if (!loaded_find((uintptr_t)find_program, &self))
        return false;
    loaded_path(&self, &path);
    long length = os_call(readlinkat, AT_FDCWD, job->library, job->program, PATH_MAX - 1);
    if (length > 0 && job->program[0] == '/') {
        path = text_in(job->library, sizeof job->library);
        text_add_bytes(&path, job->program, length);
    }
    struct text program = text_in(job->program, sizeof job->program);
    text_add_bytes(&program, job->library, text_base_name(job->library) - job->library);
    text_add(&program, "../");
    text_add(&program, job->arguments[0]);
    return !program.cut;
}

static void copy_environment(struct job *job)
{
    size_t count = 0;
    /* This tells the supervisor that the helper is no part of its recording. */
    job->environment[count++] = LEDGER_OUTPUT_VARIABLE "=/dev/null";
    char **variable = getauxval(AT_SECURE) ? NULL : environ;
    for (; variable && *variable && count < MOST_VARIABLES; variable++)
        if (!text_starts_with(*variable, "LD_PRELOAD=") &&
            !text_starts_with(*variable, LEDGER_OUTPUT_VARIABLE "="))
            job->environment[count++] = *variable;
}

static int start_program(void *argument)
{
    struct job *job = argument;
    if (job->input > 0)
        os_call(dup3, job->input, 0, 0);
    else if (job->input == 0)
        os_call(fcntl, 0, F_SETFD, 0);
    os_call(rt_sigprocmask, SIG_SETMASK, &(uint64_t){0}, NULL, OS_SIGSET_SIZE);
    job->error = (int)-os_call(execve, job->program, job->arguments, job->environment);
    return 1;
}

/* After exec a child always signals its parent, so the parent is this go-between. */
static int wait_for_program(void *argument)
{
    struct job *job = argument;
    const uint64_t default_action[4] = {0};
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        os_call(rt_sigaction, signal, default_action, NULL, OS_SIGSET_SIZE);
    int pid = clone(start_program, job->starter_stack + STACK_SIZE,
                    CLONE_VM | CLONE_VFORK | SIGCHLD, job);
    int status = 1;
    if (pid > 0)
        os_call(wait4, pid, &status, 0, NULL);
    if (!job->error && status)
        job->error = pid > 0 ? EIO : EAGAIN;
    return 0;
}

static int run_job(struct job *job)
{
    uint64_t all = UINT64_MAX, before;
    int saved_errno = errno;
    /* None of the program's handlers may run on the borrowed memory. */
    os_call(rt_sigprocmask, SIG_SETMASK, &all, &before, OS_SIGSET_SIZE);
    int pid = clone(wait_for_program, job->waiter_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, job);
    int status = 0;
    if (pid > 0)
        os_call(wait4, pid, &status, __WCLONE, NULL);
    os_call(rt_sigprocmask, SIG_SETMASK, &before, NULL, OS_SIGSET_SIZE);
    errno = saved_errno;
    if (pid < 0)
        return EAGAIN;
    return status ? EINTR : job->error;
}

int tool_run(const char *const *arguments, int input)
{
    struct job *job = memory_create(sizeof *job);
    if (!job)
        return ENOMEM;
    job->arguments = arguments;
    job->input = input;
    copy_environment(job);
    process_expect_child();
    int error = find_program(job) ? run_job(job) : ENOENT;
    memory_destroy(job, sizeof *job);
    return error;
}

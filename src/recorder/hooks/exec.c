/* The ways to start a program. Each hands the recorder on, even through an emptied environment.
 *
 * They may run in a vfork child, so they change nothing that threads share, or on a coroutine's
 * small stack, so a new environment gets a mapping.
 */
#include "recorder/hooks/exec.h"

#include "recorder/events/mtrace_log.h"
#include "recorder/hooks/next.h"
#include "recorder/lifecycle/environment.h"
#include "recorder/lifecycle/launches.h"
#include "recorder/lifecycle/process.h"
#include "recorder/lifecycle/program_kind.h"
#include "recorder/scan/hold.h"
#include "recorder/support/memory.h"
#include "recorder/support/os.h"
#include "recorder/support/tls.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdarg.h>
#include <string.h>

enum way {
    BY_PATH,
    BY_SEARCH,
    BY_DESCRIPTOR,
    DIRECTLY,
    AT_DIRECTORY,
    SPAWN_BY_PATH,
    SPAWN_BY_SEARCH
};

struct request {
    enum way way;
    const char *path;
    char *const *arguments, *const *environment;
    int fd, flags;
    __typeof__(posix_spawn) *const *spawn;
    bool gives_pidfd;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

/* The kernel returns from exec only with an error. */
static int fail_with(long result)
{
    errno = (int)-result;
    return -1;
}

static int call_next(const struct request *request, char *const *environment, pid_t *child)
{
    char *const *arguments = request->arguments;
    switch (request->way) {
    case BY_PATH:
        return next.execve(request->path, arguments, environment);
    case BY_SEARCH:
        return next.execvpe(request->path, arguments, environment);
    case BY_DESCRIPTOR:
        return next.fexecve(request->fd, arguments, environment);
    case DIRECTLY:
        return fail_with(os_call(execve, request->path, arguments, environment));
    case AT_DIRECTORY:
        return fail_with(
            os_call(execveat, request->fd, request->path, arguments, environment, request->flags));
    default:
        return (*request->spawn)(child, request->path, request->actions, request->attributes,
                                 arguments, environment);
    }
}

static int forward(const struct request *request, char *const *environment, pid_t *child)
{
    struct hold *hold = request->way < SPAWN_BY_PATH ? hold_begin_exec() : NULL;
    bool was_spawning = tls.is_spawning;
    tls.is_spawning |= request->way >= SPAWN_BY_PATH;
    int result = call_next(request, environment, child);
    tls.is_spawning = was_spawning;
    hold_end_exec(hold);
    return result;
}

static bool is_wanted(const struct ledger_header *ledger, bool as_child)
{
    if (ledger->options & LEDGER_OPTION_NO_EXEC)
        return false;
    return !(ledger->options & LEDGER_OPTION_NO_CHILDREN) ||
           (!as_child && ledger->first_pid == os_call(getpid));
}

static const char *program_name(const struct request *request)
{
    if (request->path && os_readable((uintptr_t)request->path) && *request->path)
        return request->path;
    return request->arguments && request->arguments[0] ? request->arguments[0] : "";
}

static NOINLINE enum program_kind kind_of(const struct request *request)
{
    if (request->way == BY_DESCRIPTOR)
        return program_kind_at(request->fd, "");
    if (!os_readable((uintptr_t)request->path))
        return PROGRAM_USUAL;
    if (request->way == BY_SEARCH || request->way == SPAWN_BY_SEARCH)
        return program_kind_on_path(request->path);
    return program_kind_at(request->way == AT_DIRECTORY ? request->fd : AT_FDCWD, request->path);
}

static bool is_vfork_child(void)
{
    const struct process *process = process_current();
    return process && process->pid != os_call(getpid);
}

/* A vfork child's mapping stays behind in its parent. They share TLS, so the next one frees it, or
 * the thread's end. */
static void swap_exec_memory(void *memory, size_t size)
{
    memory_destroy(tls.exec_memory, tls.exec_memory_size);
    tls.exec_memory = memory;
    tls.exec_memory_size = size;
}

static __typeof__(posix_spawn) *real_pidfd_spawn, *real_pidfd_spawnp;
static pid_t (*real_pidfd_getpid)(int pidfd);

/* If the pid cannot be learnt, the note stays under the parent's, where the child finds it too. */
static void note_child(const struct request *request, struct launch launch, pid_t child)
{
    if (request->gives_pidfd) {
        int saved_errno = errno;
        child = launch.slot && request->child && real_pidfd_getpid ? real_pidfd_getpid(child) : 0;
        errno = saved_errno;
    }
    if (child > 0)
        launches_started(launch, child);
}

static NOINLINE int start_recorded(const struct request *request)
{
    struct ledger_header *ledger = startup();
    bool as_child = request->way >= SPAWN_BY_PATH;
    if (as_child || is_vfork_child())
        process_expect_child();
    if (!ledger || environment_is_foreign(request->environment))
        return forward(request, request->environment, request->child);

    bool wanted = is_wanted(ledger, as_child);
    bool is_in_reach = wanted && environment_can_preload();
    enum program_kind kind = is_in_reach ? kind_of(request) : PROGRAM_USUAL;
    /* The loader would complain on the program's standard error of a file it cannot load. */
    bool recorded = is_in_reach && kind != PROGRAM_32_BIT;
    size_t size = environment_rewrite_size(request->environment, recorded);
    void *memory = size ? memory_create(size) : NULL;
    if (memory)
        swap_exec_memory(memory, size);
    char *const *environment =
        memory ? environment_rewrite(request->environment, recorded, memory, size)
               : request->environment;

    struct launch launch = {0};
    if (kind == PROGRAM_STATIC)
        launch = launches_announce_static(ledger, program_name(request), as_child);
    else if (wanted)
        launch = launches_announce(ledger, program_name(request), as_child);
    pid_t child = 0;
    int result =
        forward(request, environment, request->gives_pidfd && !request->child ? NULL : &child);
    if (as_child && result == 0) {
        note_child(request, launch, child);
        if (request->child)
            *request->child = child;
    } else {
        launches_failed(launch);
    }
    if (memory)
        swap_exec_memory(NULL, 0);
    return result;
}

static int start_program(const struct request *request)
{
    /* In a static executable, posix_spawn's own calls come here too, some on a tiny stack. */
    if (tls.is_spawning)
        return call_next(request, request->environment, request->child);
    bool ends_log = request->way < SPAWN_BY_PATH && mtrace_log_prepare_to_end();
    int result = start_recorded(request);
    if (ends_log)
        mtrace_log_carry_on();
    return result;
}

static int execute(enum way way, const char *path, char *const *arguments, char *const *environment)
{
    return start_program(&(struct request){way, path, arguments, .environment = environment});
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute(BY_PATH, path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return execute(BY_PATH, path, arguments, environ);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return execute(BY_SEARCH, name, arguments, environment);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    return execute(BY_SEARCH, name, arguments, environ);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return start_program(&(struct request){BY_DESCRIPTOR, NULL, arguments, environment, .fd = fd});
}

int exec_directly(const char *path, char *const *arguments, char *const *environment)
{
    return execute(DIRECTLY, path, arguments, environment);
}

int exec_at(int fd, const char *path, char *const *arguments, char *const *environment, int flags)
{
    return start_program(
        &(struct request){AT_DIRECTORY, path, arguments, environment, fd, .flags = flags});
}

EXPORT int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                    int flags)
{
    return exec_at(fd, path, arguments, environment, flags);
}

static int execute_list(enum way way, const char *path, const char *first, va_list rest,
                        bool ends_in_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return execute(way, path, arguments, ends_in_environment ? va_arg(rest, char **) : environ);
}

#define LIST_FORM(name, way, ends_in_environment)                                                  \
    EXPORT int name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list(way, path, first, rest, ends_in_environment);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
LIST_FORM(execl, BY_PATH, false)
LIST_FORM(execle, BY_PATH, true)
LIST_FORM(execlp, BY_SEARCH, false)

#define SPAWN_FORM(name, way, real, pidfd)                                                         \
    int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,            \
             const posix_spawnattr_t *attributes, char *const arguments[],                         \
             char *const environment[])                                                            \
    {                                                                                              \
        return start_program(&(struct request){way, path, arguments, environment,                  \
                                               .spawn = &(real), pidfd, child, actions,            \
                                               attributes});                                       \
    }
// clang-format off
EXPORT SPAWN_FORM(posix_spawn, SPAWN_BY_PATH, next.posix_spawn, false)
EXPORT SPAWN_FORM(posix_spawnp, SPAWN_BY_SEARCH, next.posix_spawnp, false)
static SPAWN_FORM(hook_pidfd_spawn, SPAWN_BY_PATH, real_pidfd_spawn, true)
static SPAWN_FORM(hook_pidfd_spawnp, SPAWN_BY_SEARCH, real_pidfd_spawnp, true)

void exec_redirect(struct redirections *list)
// clang-format on
{
    real_pidfd_spawn = next_redirect_libc(list, "pidfd_spawn", hook_pidfd_spawn);
    real_pidfd_spawnp = next_redirect_libc(list, "pidfd_spawnp", hook_pidfd_spawnp);
    real_pidfd_getpid = dynamic_address(dynamic_find_in("pidfd_getpid", next.libc));
}

/* For good, since another thread may be reading the new array at any time. */
static void leave_own_environment(void)
{
    size_t size = environment_rewrite_size(environ, false);
    void *memory = size ? memory_create(size) : NULL;
    if (memory)
        environ = environment_rewrite(environ, false, memory, size);
}

bool exec_shell_would_be_missed(void)
{
    struct ledger_header *ledger = startup();
    if (!ledger || environment_is_foreign(environ))
        return false;
    if (!environment_can_preload())
        leave_own_environment();
    return is_wanted(ledger, true) && environment_rewrite_size(environ, true);
}

/* system and popen start their shell inside libc, with the process's own environment. If that has
 * lost the variables, the shell is told to set them and start again. Returns an empty text
 * otherwise. */
static struct text prepare_shell(const char *command)
{
    struct ledger_header *ledger = startup();
    process_expect_child();
    if (!command || !ledger || environment_is_foreign(environ))
        return (struct text){0};
    bool can_preload = environment_can_preload();
    if (!can_preload)
        leave_own_environment();
    size_t size = environment_rewrite_size(environ, true);
    if (!is_wanted(ledger, true) || (can_preload && !size))
        return (struct text){0};
    size = 4 * (size + strlen(command));
    char *memory = can_preload ? memory_create(size) : NULL;
    if (!memory) {
        launches_note_unreachable(ledger, "sh");
        return (struct text){0};
    }
    struct text text = text_in(memory, size);
    environment_wrap_command(environ, command, &text);
    return text;
}

static NOINLINE struct launch announce_static_shell(const char *command)
{
    struct ledger_header *ledger = active_ledger;
    if (!command || !ledger || !is_wanted(ledger, true) || environment_is_foreign(environ) ||
        program_kind_at(AT_FDCWD, _PATH_BSHELL) != PROGRAM_STATIC)
        return (struct launch){0};
    return launches_announce_static(ledger, _PATH_BSHELL, true);
}

EXPORT int system(const char *command)
{
    struct text longer = prepare_shell(command);
    struct launch launch = announce_static_shell(command);
    int status = next.system(longer.bytes ? longer.bytes : command);
    launches_forget_unless_used(launch);
    memory_destroy(longer.bytes, longer.capacity);
    return status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    struct text longer = prepare_shell(command);
    struct launch launch = announce_static_shell(command);
    FILE *stream = next.popen(longer.bytes ? longer.bytes : command, mode);
    if (!stream)
        launches_failed(launch);
    memory_destroy(longer.bytes, longer.capacity);
    return stream;
}

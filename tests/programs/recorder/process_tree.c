/* The ways in which a program makes processes and starts other programs. */
#include "recorder/scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>

enum { NOBODY = 65534, MANY_VARIABLES = 3000 };

static void *volatile kept;

static FRAME void keep_in_parent(void)
{
    kept = malloc(1000);
}

static FRAME void keep_in_child(void)
{
    kept = malloc(200);
}

static FRAME void keep_in_grandchild(void)
{
    kept = malloc(30);
}

static FRAME void keep_on_many_stacks(void)
{
    for (unsigned path = 4096; path < 8192; path++)
        kept = allocate_along(path, 10);
}

static pid_t raw_clone(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static pid_t (*chosen_fork(void))(void)
{
    return strcmp(words[0], "clone") == 0 ? raw_clone
                                          : (pid_t(*)(void))dlsym(RTLD_DEFAULT, words[0]);
}

static void middle_generation(void)
{
    free(kept);
    keep_in_child();
    in_child(chosen_fork(), keep_in_grandchild);
}

SCENARIO(generations)
{
    keep_in_parent();
    in_child(chosen_fork(), middle_generation);
    keep_in_parent();
}

static void free_inherited(void)
{
    free(kept);
}

SCENARIO(idle_child)
{
    keep_in_parent();
    in_child(fork, free_inherited);
}

static void only_fork(void)
{
    in_child(fork, keep_in_grandchild);
}

SCENARIO(idle_parent)
{
    in_child(fork, only_fork);
}

static atomic_bool finished;

static void *allocate_until_finished(void *unused)
{
    for (unsigned i = 0; !finished; i++)
        free(allocate_along(i % 4096, 50));
    return unused;
}

static void *fork_repeatedly(void *unused)
{
    for (int i = 0; i < 25; i++)
        in_child(fork, keep_in_child);
    return unused;
}

SCENARIO(fork_among_threads)
{
    pthread_t busy[] = {start_thread(allocate_until_finished, NULL),
                        start_thread(allocate_until_finished, NULL)};
    pthread_t forker = start_thread(fork_repeatedly, NULL);
    fork_repeatedly(NULL);
    pthread_join(forker, NULL);
    finished = true;
    for (size_t i = 0; i < COUNT(busy); i++)
        pthread_join(busy[i], NULL);
}

/* Prints how many of the test's variables arrived. */
SCENARIO(leaf)
{
    keep_in_child();
    int count = 0;
    for (char **variable = environ; *variable; variable++)
        count += strncmp(*variable, "PASSED_", 7) == 0;
    printf("%d\n", count);
}

static char **make_environment(const char *kind)
{
    static char *variables[MANY_VARIABLES + 1], texts[MANY_VARIABLES][24];
    for (int i = 0; strcmp(kind, "huge") == 0 && i < MANY_VARIABLES; i++)
        sprintf(variables[i] = texts[i], "PASSED_%d=yes", i);
    if (strcmp(kind, "cleared") == 0)
        clearenv();
    else if (strcmp(kind, "inherited") != 0)
        environ = variables;
    return environ;
}

static void exec_by(const char *form, char **arguments, char **environment)
{
    const char *path = arguments[0];
    if (strcmp(form, "execve") == 0)
        execve(path, arguments, environment);
    else if (strcmp(form, "execv") == 0)
        execv(path, arguments);
    else if (strcmp(form, "execvp") == 0)
        execvp(path, arguments);
    else if (strcmp(form, "execvpe") == 0)
        execvpe(path, arguments, environment);
    else if (strcmp(form, "execl") == 0)
        execl(path, path, arguments[1], NULL);
    else if (strcmp(form, "execlp") == 0)
        execlp(path, path, arguments[1], NULL);
    else if (strcmp(form, "execle") == 0)
        execle(path, path, arguments[1], NULL, environment);
    else if (strcmp(form, "fexecve") == 0)
        fexecve(open(path, O_RDONLY), arguments, environment ? environment : arguments + 2);
    else if (strcmp(form, "execveat") == 0)
        ((int (*)(int, const char *, char **, char **, int))dlsym(RTLD_DEFAULT, form))(
            AT_FDCWD, path, arguments, environment, 0);
}

static void copy_output(const char *command)
{
    FILE *stream = popen(command, "r");
    REQUIRE(stream != NULL);
    for (int byte; (byte = getc(stream)) != EOF;)
        putchar(byte);
    REQUIRE(pclose(stream) == 0 && fflush(stdout) == 0);
}

static FRAME void run_by(const char *form, char *path, char **environment)
{
    char *arguments[] = {path, "leaf", NULL};
    char command[4200];
    snprintf(command, sizeof command, "'%s' leaf", path);
    if (strcmp(form, "system") == 0) {
        REQUIRE(system(command) == 0);
    } else if (strcmp(form, "popen") == 0) {
        copy_output(command);
    } else if (strncmp(form, "posix_spawn", 11) == 0) {
        pid_t child;
        REQUIRE((form[11] ? posix_spawnp : posix_spawn)(&child, path, NULL, NULL, arguments,
                                                        environment) == 0);
        await_success(child);
    } else if (strncmp(form, "pidfd_spawn", 11) == 0) {
        __typeof__(posix_spawn) *spawn = dlsym(RTLD_DEFAULT, form);
        int pidfd = -1, status = -1;
        REQUIRE(spawn(&pidfd, path, NULL, NULL, arguments, environment) == 0);
        REQUIRE(wait(&status) > 0 && status == 0 && close(pidfd) == 0);
    } else {
        bool borrows_memory = strcmp(form, "vfork") == 0;
        pid_t child = borrows_memory ? vfork() : fork();
        if (child == 0) {
            exec_by(borrows_memory ? "execve" : form, arguments, environment);
            _exit(1);
        }
        await_success(child);
    }
}

/* start ENVIRONMENT PROGRAM FORM... */
SCENARIO(start)
{
    keep_in_parent();
    char **environment = make_environment(words[0]);
    for (char **form = words + 2; *form; form++)
        run_by(*form, words[1], environment);
    keep_in_parent();
}

SCENARIO(replace_self)
{
    keep_in_parent();
    REQUIRE(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
    pid_t child;
    REQUIRE(posix_spawnp(&child, "no-such-program", NULL, NULL, words, environ) == ENOENT);
    keep_in_parent();
    exec_by("execve", (char *[]){self, "leaf", NULL}, make_environment("empty"));
    _exit(1);
}

static long mapped_pages(void)
{
    char text[64] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    REQUIRE(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return atol(text);
}

SCENARIO(vfork_repeatedly)
{
    char **environment = make_environment("huge");
    run_by("vfork", self, environment);
    long before = mapped_pages();
    for (int i = 0; i < 20; i++)
        run_by("vfork", self, environment);
    REQUIRE(mapped_pages() == before);
}

static void *spawn_repeatedly(void *unused)
{
    for (int i = 0; i < 60; i++)
        run_by(i % 4 ? "posix_spawn" : "vfork", self, environ);
    return unused;
}

/* Ends by starting the program in its argument, if there is one. */
SCENARIO(spawn_from_threads)
{
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(spawn_repeatedly, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    if (words[0])
        run_by("posix_spawn", words[0], environ);
}

/* Every low descriptor then leads to the daemon's own file, which must stay empty. */
SCENARIO(daemonize)
{
    keep_in_parent();
    REQUIRE(daemon(1, 1) == 0);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    for (int fd = 0; fd < 64; fd++)
        REQUIRE(open("own-file", O_RDWR | O_CREAT, 0600) == fd);
    REQUIRE(!words[0] || chroot(words[0]) == 0);
    REQUIRE(chdir("/") == 0);
    keep_on_many_stacks();
    in_child(fork, keep_in_child);
}

static void work_as_nobody(void)
{
    REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    keep_on_many_stacks();
    if (words[0])
        run_by(words[0], "/bin/true", environ);
}

SCENARIO(drop_privileges)
{
    in_child(fork, work_as_nobody);
}

int main(int count, char **arguments)
{
    return count < 2 || play_first(arguments);
}

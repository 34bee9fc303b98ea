/* Starts a program in the way that the first argument names, and waits for it. With "work" or
 * "linger" it is such a program itself. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

static void *volatile kept;
static char *nothing[] = {NULL};

/* As Go makes its calls. */
static long bare_call(long number, long a, long b, long c)
{
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#endif
}

static int touch_and_leave(void *unused)
{
    static char pages[1 << 20];
    (void)unused;
    for (size_t at = 0; at < sizeof pages; at += 4096)
        ((volatile char *)pages)[at] = 1;
    _exit(0);
}

static __attribute__((noinline)) void work(void)
{
    kept = malloc(12345);
}

/* Stays until the recording's folder or file names it. */
static int linger(const char *command)
{
    while (system(command) != 0) // NOLINT(cert-env33-c): the test's own command
        usleep(10000);
    return 0;
}

static void only_fork(const char *way)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    if (!strcmp(way, "clone"))
        clone(touch_and_leave, stack + sizeof stack, SIGCHLD, NULL);
    else if ((!strcmp(way, "fork") ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) == 0)
        touch_and_leave(NULL);
}

static bool start(const char *way, char **command)
{
    pid_t child = 0;
    if (!strcmp(way, "spawn") || !strcmp(way, "spawnp"))
        return (way[5] ? posix_spawnp : posix_spawn)(&child, *command, NULL, NULL, command,
                                                     environ) == 0;
    bool is_bare = !strncmp(way, "bare", 4);
    if ((is_bare ? bare_call(SYS_clone, SIGCHLD, 0, 0) : fork()) != 0)
        return true;
    if (is_bare)
        bare_call(SYS_execve, (long)*command, (long)command, (long)(way[4] ? environ : nothing));
    else if (!strcmp(way, "syscall"))
        syscall(SYS_execve, *command, command, nothing);
    else if (!strcmp(way, "fexecve"))
        fexecve(open(*command, O_RDONLY), command, environ);
    else
        execvp(*command, command);
    _exit(127);
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    if (argc == 2) {
        work();
        return 0;
    }
    if (!strcmp(way, "linger"))
        return linger(argv[2]);
    if (strstr(way, "-cleared"))
        clearenv();
    if (!strncmp(way, "system", 6))
        return system(argv[2]) != 0; // NOLINT(cert-env33-c): what is tested
    if (!strncmp(way, "wordexp", 7)) {
        wordexp_t words;
        return wordexp(argv[2], &words, 0);
    }
    if (!strcmp(way, "after-a-fork")) {
        only_fork("fork");
        wait(NULL);
        way = "bare";
    }
    if (!strcmp(way, "only"))
        only_fork(argv[2]);
    else if (!start(way, argv + 2))
        return 1;
    int status = 0;
    return wait(&status) < 0 || status != 0;
}

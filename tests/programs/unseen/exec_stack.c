/* Fails to start a program, with an environment of its own, and prints the stack that that took. */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAINT = 0xa5, VARIABLES = 400 };

static unsigned char stack[1 << 16];
static char *environment[VARIABLES + 1];
static const char *way;
static char *path;

static void start(void)
{
    char *arguments[] = {path, NULL};
    const char *name = strrchr(path, '/') + 1;
    pid_t child = 0;
    if (!strcmp(way, "execve"))
        execve(path, arguments, environment);
    else if (!strcmp(way, "execle"))
        execle(path, path, NULL, environment);
    else if (!strcmp(way, "execvpe"))
        execvpe(name, arguments, environment);
    else if (!strcmp(way, "posix_spawn"))
        posix_spawn(&child, path, NULL, NULL, arguments, environment);
    else
        posix_spawnp(&child, name, NULL, NULL, arguments, environment);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 1;
    way = argv[1];
    path = argv[2];
    for (int i = 0; i < VARIABLES; i++)
        environment[i] = "NAME=value";
    memset(stack, PAINT, sizeof stack);
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, start, 0);
    swapcontext(&caller, &coroutine);
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    printf("%zu\n", sizeof stack - untouched);
    return 0;
}

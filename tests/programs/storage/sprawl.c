/* Takes the steps that its arguments name, in order. A number allocates from so many new stacks. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEPTH = 24, NOBODY = 65534, UNSUPPORTED = 77 };

static void *volatile block;
static volatile int side;

static void descend(unsigned path, int depth);

__attribute__((noinline)) static void left(unsigned path, int depth)
{
    descend(path, depth);
    side = 0;
}

__attribute__((noinline)) static void right(unsigned path, int depth)
{
    descend(path, depth);
    side = 1;
}

__attribute__((noinline)) static void descend(unsigned path, int depth)
{
    if (depth == 0)
        free(block = malloc(10));
    else
        (path & 1 ? left : right)(path >> 1, depth - 1);
    side = 2;
}

static void sprawl(unsigned count)
{
    static unsigned path;
    while (count--)
        descend(path++, DEPTH);
}

static void kill_parent(void)
{
    pid_t parent = getppid();
    kill(parent, SIGKILL);
    while (getppid() == parent)
        usleep(1000);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (strcmp(step, "no-files") == 0) {
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
        } else if (strcmp(step, "confine") == 0) {
            if (chroot(".") != 0 || setuid(NOBODY) != 0)
                return UNSUPPORTED;
        } else if (strcmp(step, "kill-parent") == 0) {
            kill_parent();
        } else if (strcmp(step, "fork") == 0) {
            fork();
        } else {
            sprawl((unsigned)strtoul(step, NULL, 10));
        }
    }
    while (wait(NULL) > 0 || errno == EINTR) {
    }
    return write(STDOUT_FILENO, "done\n", 5) != 5;
}

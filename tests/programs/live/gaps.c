/* gaps pause|fork: allocates 600 blocks of 100 bytes, each just after a pause or in a new child. */
#include <heapledger.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;

static void after_pause(void)
{
    heapledger_stop();
    for (int i = 0; i < 50; i++) {
        sink = malloc(1000);
        free(sink);
    }
    heapledger_start();
    sink = malloc(100);
}

/* Siblings that shared a first point would find none at all, or this one in every child. */
static void in_child(void)
{
    if (fork() == 0) {
        sink = malloc(100);
        _exit(0);
    }
    wait(NULL);
}

int main(int count, char **arguments)
{
    sink = malloc(1);
    for (int i = 0; i < 600 && count > 1; i++)
        (strcmp(arguments[1], "pause") == 0 ? after_pause : in_child)();
    return 0;
}

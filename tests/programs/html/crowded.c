/* Between its two marks a child ends, a block is freed, and more stacks appear than a tick samples.
 */
#include <heapledger.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { SEVERAL_TICKS_US = 600000 };

static void *volatile kept, *volatile borrowed;

KEPT static void keep_little(void)
{
    kept = malloc(100);
}

KEPT static void keep_until_exit(void)
{
    kept = malloc(50000);
}

KEPT static void borrow(void)
{
    borrowed = malloc(90000);
}

#define FOUR(call)                                                                                 \
    call;                                                                                          \
    call;                                                                                          \
    call;                                                                                          \
    call

KEPT static void crowd(void)
{
    FOUR(FOUR(FOUR(FOUR(kept = malloc(1000)))));
    FOUR(FOUR(kept = malloc(1000)));
}

int main(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return 1;
    if (fork() == 0) {
        close(ends[1]);
        keep_until_exit();
        exit((int)read(ends[0], &(char){0}, 1));
    }
    keep_little();
    borrow();
    usleep(SEVERAL_TICKS_US);
    heapledger_mark("before");

    close(ends[1]);
    wait(NULL);
    free(borrowed);
    crowd();
    usleep(SEVERAL_TICKS_US);
    heapledger_mark("after");
    return 0;
}

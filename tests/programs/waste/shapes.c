/* Allocates blocks of known sizes, lifetimes and resizes, as the first argument says. */
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void *pointer;

static pointer volatile sink;

#define MAKER(name)                                                                                \
    __attribute__((noinline)) pointer name(size_t size)                                            \
    {                                                                                              \
        return sink = malloc(size);                                                                \
    }
MAKER(varied)
MAKER(periodic)
MAKER(filler)
MAKER(just_short)
MAKER(just_long)
MAKER(sleeper)
MAKER(handed_over)

/* Prints how many of `varied`'s blocks had each size, and how many were short-lived. */
static void mix(long rounds, unsigned seed)
{
    enum { SLOTS = 64 };
    static const size_t sizes[] = {24, 300, 5000, 1 << 20};
    void *slots[SLOTS] = {0};
    long born[SLOTS], counts[4] = {0}, calls = 0, short_lived = 0;
    for (long i = 0; i < rounds; i++) {
        int draw = rand_r(&seed) % 2000, slot = rand_r(&seed) % SLOTS;
        int kind = (draw >= 1300) + (draw >= 1800) + (draw >= 1999);
        short_lived += slots[slot] && calls - born[slot] < 100;
        free(slots[slot]);
        slots[slot] = varied(sizes[kind]);
        born[slot] = ++calls;
        counts[kind]++;
        free(periodic(i % 2 ? 40 : 400));
        calls++;
    }
    printf("%ld %ld %ld %ld %ld\n", counts[0], counts[1], counts[2], counts[3], short_lived);
}

static void churn(long count)
{
    while (count--)
        free(filler(32));
}

static void free_after(void *block, long allocations)
{
    churn(allocations);
    free(block);
}

static void *release(void *block)
{
    free_after(block, 150);
    return NULL;
}

static void lives(void)
{
    free_after(just_short(8), 99);
    free_after(just_long(8), 100);
    void *block = sleeper(8);
    usleep(20 * 1000);
    free(block);
    pthread_t thread;
    block = handed_over(8);
    free(filler(32));
    pthread_create(&thread, NULL, release, block);
    pthread_join(thread, NULL);
}

#define GROWER(name, steps, size)                                                                  \
    __attribute__((noinline)) pointer name(void)                                                   \
    {                                                                                              \
        void *block = NULL;                                                                        \
        for (size_t step = 0; step <= (steps); step++)                                             \
            sink = block = realloc(block, size);                                                   \
        return block;                                                                              \
    }
GROWER(creeping, 300, 16 * (step + 1))
GROWER(doubling, 8, (size_t)16 << step)
GROWER(shrinking, 200, 16 * (201 - step))
GROWER(unfinished, 2000, 8 * (step + 1))

static void grow(long warm_up)
{
    churn(warm_up);
    free(creeping());
    sink = realloc(doubling(), 0);
    free(shrinking());
    unfinished();
    raise(SIGKILL);
}

/* The child frees what its parent was following. */
static void forks(void)
{
    void *inherited = sleeper(8);
    if (fork() == 0) {
        free(inherited);
        free(doubling());
        _exit(0);
    }
    wait(NULL);
}

/* Strict mode allows four system calls, and takes away the processor's counter. */
static void sandboxed(void)
{
    for (volatile int round = 0; round < 2; round++) {
        churn(100000);
        if (round == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0) != 0)
            exit(77);
    }
    syscall(SYS_exit, 0);
}

int main(int argc, char **argv)
{
    long number = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(argv[1], "mix") == 0)
        mix(number, atoi(argv[3]));
    else if (strcmp(argv[1], "lives") == 0)
        lives();
    else if (strcmp(argv[1], "grow") == 0)
        grow(number);
    else if (strcmp(argv[1], "forks") == 0)
        forks();
    else
        sandboxed();
}

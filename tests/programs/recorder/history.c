/* Plays the calls on standard input, one a line: THREAD PATH CALL SLOT SIZE.
 * PATH spells the functions to go through, and thread zero is the main one. */
#include "recorder/scenario.h"

#include <malloc.h>
#include <semaphore.h>
#include <unistd.h>

#ifndef __GLIBC__
#define pvalloc valloc
#endif

enum { THREADS = 4, SLOTS = 256 };

static struct {
    char path[16], call[16];
    unsigned thread, slot;
    size_t size;
} step;

static void *slots[SLOTS];
static sem_t turns[THREADS];

static bool call_is(const char *name)
{
    return strcmp(step.call, name) == 0;
}

static void *allocate(size_t size)
{
    void *block = NULL;
    if (call_is("posix_memalign"))
        return posix_memalign(&block, 64, size) == 0 ? block : NULL;
    return call_is("malloc")          ? malloc(size)
           : call_is("calloc")        ? calloc(size / 4, 4)
           : call_is("aligned_alloc") ? aligned_alloc(32, size)
           : call_is("memalign")      ? memalign(256, size)
           : call_is("valloc")        ? valloc(size)
                                      : pvalloc(size);
}

static FRAME void perform(void)
{
    void **slot = &slots[step.slot];
    size_t size = step.size;
    if (call_is("free")) {
        free(*slot);
        *slot = NULL;
    } else if (call_is("realloc") || call_is("reallocarray")) {
        void *block = call_is("realloc") ? realloc(*slot, size) : reallocarray(*slot, size / 4, 4);
        if (block || size == 0)
            *slot = block;
    } else {
        *slot = allocate(size);
    }
}

static void follow(const char *path);

/* Their frames are of one size, so different paths end at the same stack pointer. */
#define STEP(name)                                                                                 \
    static FRAME void name(const char *path)                                                       \
    {                                                                                              \
        follow(path);                                                                              \
    }
STEP(via_a)
STEP(via_b)
STEP(via_c)

static FRAME void follow(const char *path)
{
    static void (*const steps[])(const char *) = {via_a, via_b, via_c};
    if (*path)
        steps[*path - 'a'](path + 1);
    else
        perform();
}

static void *serve(void *turn)
{
    while (sem_wait(turn) == 0) {
        follow(step.path);
        sem_post(&turns[0]);
    }
    return NULL;
}

static void hand_over(unsigned thread)
{
    static bool started[THREADS];
    if (!started[thread]) {
        sem_init(&turns[thread], 0, 0);
        start_sized_thread(serve, &turns[thread], ROOMY_STACK);
    }
    started[thread] = true;
    sem_post(&turns[thread]);
    sem_wait(&turns[0]);
}

int main(void)
{
    static char buffer[BUFSIZ];
    setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
    sem_init(&turns[0], 0, 0);
    while (scanf("%u %15s %15s %u %zu", &step.thread, step.path, step.call, &step.slot,
                 &step.size) == 5) {
        if (step.thread)
            hand_over(step.thread);
        else
            follow(step.path);
    }
    return 0;
}

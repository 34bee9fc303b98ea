/* For a program that plays the scenario named by its first argument. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, unused))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) require(condition, #condition, __LINE__)

static inline void require(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s is false (%s)\n", line, condition, strerror(errno));
        _exit(1);
    }
}

static inline void await_success(pid_t child)
{
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    REQUIRE(status == 0);
}

static inline void in_child(pid_t (*split)(void), void (*body)(void))
{
    pid_t child = split();
    if (child == 0) {
        body();
        _exit(0);
    }
    await_success(child);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

/* Keeps the compiler from merging the two calls below. */
static volatile int side;

/* Allocates on a stack that spells out `path`, so that new paths make the ledger grow. */
static FRAME void *allocate_along(unsigned path, size_t size)
{
    if (path <= 1)
        return malloc(size);
    void *block;
    if (path & 1) {
        block = allocate_along(path / 2, size);
        side = 1;
    } else {
        side = 0;
        block = allocate_along(path / 2, size);
    }
    return block;
}

struct scenario {
    const char *name;
    void (*play)(void);
};

/* The program's own path, and the arguments after the scenario's name. */
static char *self, **words;

static inline int play_scenario(const struct scenario *scenarios, size_t count, char **argv)
{
    self = argv[0];
    words = argv + 2;
    for (size_t i = 0; argv[1] && i < count; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].play();
            return 0;
        }
    return 2;
}

#define NAMED(function)                                                                            \
    {                                                                                              \
        .name = #function, .play = (function)                                                      \
    }
#define SCENARIOS(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        static const struct scenario scenarios[] = {__VA_ARGS__};                                  \
        return argc > 1 ? play_scenario(scenarios, COUNT_OF(scenarios), argv) : 2;                 \
    }

#endif

/* For programs that play the scenarios named on their command line. They use no stdio unless they
 * fail, so that every block is a scenario's. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A function that keeps its name and its frame. */
#ifdef __clang__
#define FRAME __attribute__((noinline, unused))
#else
#define FRAME __attribute__((noipa, unused))
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) require(condition, #condition, __LINE__)

static inline void require(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s is false (%s)\n", line, condition, strerror(errno));
        _Exit(1);
    }
}

/* Hides a block or a size from the optimiser. */
static inline void *used(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static inline size_t opaque(size_t size)
{
    return (size_t)used((void *)size);
}

static FRAME void keep(size_t size)
{
    REQUIRE(used(malloc(size)));
}

static inline pthread_t start_sized_thread(void *(*body)(void *), void *argument, size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, stack_size) == 0);
    REQUIRE(pthread_create(&thread, &attributes, body, argument) == 0);
    return thread;
}

enum { ROOMY_STACK = 256 << 10 };

static inline void run_thread(void *(*body)(void *), void *argument)
{
    pthread_join(start_sized_thread(body, argument, ROOMY_STACK), NULL);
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
    struct scenario *next;
};

static struct scenario *scenarios;

#define ADD_SCENARIO(name)                                                                         \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        static struct scenario entry = {#name, name, NULL};                                        \
        entry.next = scenarios;                                                                    \
        scenarios = &entry;                                                                        \
    }

#define SCENARIO(name)                                                                             \
    static FRAME void name(void);                                                                  \
    ADD_SCENARIO(name)                                                                             \
    static void name(void)

/* The program's own path, and the arguments after the scenario's name. */
static char *self, **words;

/* Plays the first argument alone, for scenarios that read `words`. */
static inline int play_first(char **arguments)
{
    const struct scenario *scenario = scenarios;
    REQUIRE(arguments[1]);
    while (scenario && strcmp(scenario->name, arguments[1]) != 0)
        scenario = scenario->next;
    REQUIRE(scenario);
    self = arguments[0];
    words = arguments + 2;
    scenario->play();
    return 0;
}

static inline int play(char **arguments)
{
    for (; arguments[1]; arguments++)
        play_first(arguments);
    return 0;
}

#endif

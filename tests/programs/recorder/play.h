/* For programs that play the scenarios named on their command line. They use no stdio unless they
 * fail, so that every block is a scenario's. */
#ifndef PLAY_H
#define PLAY_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A function that keeps its name and its frame. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) require(condition, #condition, __LINE__)

static inline void require(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, condition);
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

__attribute__((unused)) static FRAME void keep(size_t size)
{
    REQUIRE(used(malloc(size)));
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument, size_t stack_size)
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
    pthread_join(start_thread(body, argument, ROOMY_STACK), NULL);
}

struct scenario {
    const char *name;
    void (*play)(void);
    struct scenario *next;
};

static struct scenario *scenarios;

#define SCENARIO(name)                                                                             \
    static FRAME void name(void);                                                                  \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        static struct scenario entry = {#name, name, NULL};                                        \
        entry.next = scenarios;                                                                    \
        scenarios = &entry;                                                                        \
    }                                                                                              \
    static void name(void)

static inline int play(char **arguments)
{
    while (*++arguments) {
        const struct scenario *scenario = scenarios;
        while (scenario && strcmp(scenario->name, *arguments) != 0)
            scenario = scenario->next;
        REQUIRE(scenario);
        scenario->play();
    }
    return 0;
}

#endif

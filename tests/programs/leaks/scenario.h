/* What the leaky programs share. Each runs the scenario that its argument names. */
#ifndef LEAKS_SCENARIO_H
#define LEAKS_SCENARIO_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

/* The compiler must then take the block for used. */
static inline void *use(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

/* Without this, stale pointers in dead frames hide several of the leaks from LeakSanitizer. */
static APART void wipe_stack(void)
{
#ifdef WIPE_STACK
    char dead[1 << 14] = {0};
    use(dead);
#endif
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline int run_scenario(const struct scenario *scenarios, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++) {
        if (strcmp(name, scenarios[i].name) == 0) {
            scenarios[i].run();
            wipe_stack();
            return 0;
        }
    }
    return 2;
}

#endif

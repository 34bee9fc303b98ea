/* Allocates from functions that the optimiser inlines, clones and splits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *volatile kept;
volatile int counter;

#ifdef SHORT
#define TIMES_8(code) code
#else
#define TIMES_8(code) code code code code code code code code
#endif

/* Discarded by --gc-sections, and so long that from address zero it covers all the rest. */
void unused(void)
{
    TIMES_8(TIMES_8(TIMES_8(counter++; counter++; kept = malloc(counter);)))
}

static inline __attribute__((always_inline)) void inner(size_t size)
{
    kept = malloc(size);
}

static inline __attribute__((always_inline)) void outer(size_t size)
{
    inner(size);
    counter++;
}

static __attribute__((noinline)) void cloned(const size_t *size, int ignored)
{
    outer(*size + ignored);
}

static __attribute__((noinline, cold)) void complain(void)
{
    counter++;
}

__attribute__((noinline)) void split(int rare)
{
    if (rare) {
        complain();
        kept = malloc(2002);
    }
    counter++;
}

int main(int count, char **arguments)
{
    size_t size = 2000 + count;
    cloned(&size, 0);
    split(count);
    kept = strdup(arguments[0]);
    kept = fdopen(0, "r");
    return 0;
}

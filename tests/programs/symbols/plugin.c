/* A library that allocates from a function that it does not export. */
#include <stdlib.h>

static void *volatile block;

static inline __attribute__((always_inline)) void take(size_t size)
{
    block = malloc(size);
}

static __attribute__((noinline)) void unexported(size_t size)
{
    for (size_t i = 0; i < size; i += 5000)
        take(size);
    block = NULL;
}

void plugin_entry(size_t size)
{
    unexported(size);
    block = NULL;
}

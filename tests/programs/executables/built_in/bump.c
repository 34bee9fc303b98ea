/* A malloc in its caller's file. With INLINED, that has a copy of it. */
#include <stddef.h>

#ifdef INLINED
#define QUALIFIERS extern inline __attribute__((always_inline))
#else
#define QUALIFIERS __attribute__((noinline))
#endif

static char room[1 << 20];
static size_t used;
static volatile size_t frees;

QUALIFIERS void *malloc(size_t size)
{
    used += size + 16;
    return room + used - size;
}

__attribute__((noinline)) void free(void *block)
{
    frees += block != NULL;
}

void *volatile last;

int main(int count, char **arguments)
{
    (void)arguments;
    last = malloc(count);
    free(last);
    return used == 0;
}

/* Has each kind of waste, in proportion to its argument. */
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

enum { PINS = 1000, MOST_PINS = 4 * PINS, RESERVE = 8 << 20, ROUNDS = 20000 };

static void *volatile pins[MOST_PINS], *volatile fillers[MOST_PINS], *volatile reserved;

KEPT static void pin(long i)
{
    pins[i] = memset(malloc(24), 1, 24);
}

KEPT static void reserve(long scale)
{
    reserved = malloc(scale * RESERVE);
}

KEPT static void churn(void)
{
    void *volatile first = malloc(40), *volatile second = malloc(40);
    free(first);
    free(second);
}

int main(int argc, char **argv)
{
    long scale = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (long i = 0; i < scale * PINS; i++) {
        fillers[i] = memset(malloc(4056), 1, 4056);
        pin(i);
    }
    reserve(scale);
    for (long i = 0; i < scale * ROUNDS; i++)
        churn();
    for (long i = 0; i < scale * PINS; i++)
        free(fillers[i]);
    return 0;
}

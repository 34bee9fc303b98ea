/* spread STACKS: allocates once from each of up to 16 million stacks, none of them recursive. */
#include "workload.h"

static volatile size_t calls[8];

/* Each call is in a function of its own, so reports cannot merge any two stacks. */
#define WAY(level, digit, next)                                                                    \
    __attribute__((noinline)) static void level##_##digit(size_t number)                           \
    {                                                                                              \
        next(number / 8);                                                                          \
        calls[digit]++;                                                                            \
    }

// clang-format off
#define LEVEL(level, next)                                                                         \
    WAY(level, 0, next) WAY(level, 1, next) WAY(level, 2, next) WAY(level, 3, next)                \
    WAY(level, 4, next) WAY(level, 5, next) WAY(level, 6, next) WAY(level, 7, next)                \
    static void (*const level##_ways[])(size_t) = {level##_0, level##_1, level##_2, level##_3,     \
                                                   level##_4, level##_5, level##_6, level##_7};
// clang-format on
#define ENTER(level) level##_ways[number / 8 % 8]

static void allocate(size_t number)
{
    used(malloc(1 + number % 100));
}

LEVEL(h, allocate)
LEVEL(g, ENTER(h))
LEVEL(f, ENTER(g))
LEVEL(e, ENTER(f))
LEVEL(d, ENTER(e))
LEVEL(c, ENTER(d))
LEVEL(b, ENTER(c))
LEVEL(a, ENTER(b))

int main(int argc, char **argv)
{
    size_t count = argument(argc, argv, 1);
    for (size_t number = 0; number < count; number++)
        a_ways[number % 8](number);
    return 0;
}

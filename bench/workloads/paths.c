/* paths STACKS [stay]: allocates once from each of that many stacks, which spell numbers in
 * binary. */
#include "workload.h"

static volatile size_t zeros, ones;

static void descend(size_t digits, size_t size);

/* Counting after the call keeps the frames on the stack, and the two functions apart. */
__attribute__((noinline)) static void take_zero(size_t digits, size_t size)
{
    descend(digits, size);
    zeros++;
}

__attribute__((noinline)) static void take_one(size_t digits, size_t size)
{
    descend(digits, size);
    ones++;
}

__attribute__((noinline)) static void descend(size_t digits, size_t size)
{
    if (digits == 1)
        used(malloc(size));
    else if (digits % 2)
        take_one(digits / 2, size);
    else
        take_zero(digits / 2, size);
}

int main(int argc, char **argv)
{
    uint64_t state = 1;
    size_t count = argument(argc, argv, 1);
    for (size_t number = count; number < 2 * count; number++)
        descend(number, 1 + next_random(&state) % 100);
    if (argc > 2)
        pause_for_measurement();
    return 0;
}

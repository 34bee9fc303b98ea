/* turnover ALLOCATIONS [PAUSES]: replaces random blocks of a pool, and does nothing else. */
#include "workload.h"

enum { POOL = 8192 };

static void *pool[POOL];

__attribute__((noinline)) static void *make_small(uint32_t random)
{
    return used(malloc(8 + random % 56));
}

__attribute__((noinline)) static void *make_large(uint32_t random)
{
    return used(malloc(64 + random % 448));
}

__attribute__((noinline)) static void replace_blocks(size_t count, uint64_t *state)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t random = next_random(state);
        void **slot = &pool[random % POOL];
        free(*slot);
        *slot = i % 8 ? make_small(random / POOL) : make_large(random / POOL);
    }
}

int main(int argc, char **argv)
{
    size_t count = argument(argc, argv, 1), pauses = argument(argc, argv, 2);
    uint64_t state = 1;
    if (!pauses)
        replace_blocks(count, &state);
    for (size_t i = 0; i < pauses; i++) {
        replace_blocks(count / pauses, &state);
        pause_for_measurement();
    }
    printf("%u\n", next_random(&state));
    return 0;
}

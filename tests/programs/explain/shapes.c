/* Memory that grows in several ways for two seconds. Rounds keep to the clock, so that the shapes
 * hold however busy the machine is. */
#include <heapledger.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define FRAME __attribute__((noinline))

enum { ROUNDS = 500, ROUND_NS = 4000000, SECOND_NS = 1000000000, ITEM = 100 };

static void *volatile kept, *volatile array;
static struct heapledger_pool pool;
static char items[ROUNDS][ITEM];

static FRAME void double_array(size_t size)
{
    array = realloc(array, size);
}

static FRAME void leak_then_idle(void)
{
    kept = malloc(ITEM);
}

static FRAME void warm_up(void)
{
    kept = malloc(1000);
}

static FRAME void map_arena(void)
{
    kept = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static FRAME void *take_item(int round)
{
    heapledger_pool_alloc(&pool, items[round], ITEM);
    return kept = items[round];
}

static FRAME void fill_pool(int round)
{
    kept = take_item(round);
}

int main(void)
{
    heapledger_pool_create(&pool, "items");
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    size_t room = 16;
    for (int round = 0; round < ROUNDS; round++) {
        while (room < (size_t)round * 375000)
            double_array(room *= 2);
        if (round < ROUNDS * 3 / 4)
            leak_then_idle();
        if (round < ROUNDS * 3 / 10)
            warm_up();
        map_arena();
        fill_pool(round);
        due.tv_nsec += ROUND_NS;
        due.tv_sec += due.tv_nsec / SECOND_NS;
        due.tv_nsec %= SECOND_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    return 0;
}

/* server ROUNDS [free]: a small cache that grows by 48 bytes a round, among a thousand larger
 * stacks that are busy but healthy, a warm-up and a sawtooth. Rounds keep to the clock, so that
 * the cache grows evenly however busy the machine is. */
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline))

enum { POOLS = 1024, TOOTH = 37, ROUND_NS = 3000000, SECOND_NS = 1000000000 };

struct link {
    struct link *next;
};

static struct link *response_cache, *warm, *batch;
static void *volatile pools[POOLS];
static volatile int left_turns, right_turns;

static void push(struct link **list, struct link *link)
{
    link->next = *list;
    *list = link;
}

static void clear(struct link **list)
{
    for (struct link *next; *list; *list = next) {
        next = (*list)->next;
        free(*list);
    }
}

static void *route(int path, size_t size);

static FRAME void *go_left(int path, size_t size)
{
    void *block = route(path, size);
    left_turns++;
    return block;
}

static FRAME void *go_right(int path, size_t size)
{
    void *block = route(path, size);
    right_turns++;
    return block;
}

static FRAME void *route(int path, size_t size)
{
    if (path == 1)
        return malloc(size);
    return path % 2 ? go_left(path / 2, size) : go_right(path / 2, size);
}

static FRAME void cache_put(void)
{
    push(&response_cache, malloc(48));
}

static FRAME void warm_up(void)
{
    push(&warm, malloc(20000));
}

static FRAME void fill_batch(void)
{
    push(&batch, malloc(30000));
}

static void await_next_round(struct timespec *due)
{
    due->tv_nsec += ROUND_NS;
    due->tv_sec += due->tv_nsec / SECOND_NS;
    due->tv_nsec %= SECOND_NS;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

int main(int argc, char **argv)
{
    int rounds = atoi(argv[1]);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (int round = 0; round < rounds; round++) {
        for (int pool = round ? round % 4 : 0; pool < POOLS; pool += round ? 4 : 1) {
            free(pools[pool]);
            pools[pool] = route(POOLS + pool, 100000 + (size_t)rand() % 20000);
        }
        cache_put();
        if (round < rounds / 5)
            warm_up();
        if (round % TOOTH == 0)
            clear(&batch);
        fill_batch();
        await_next_round(&due);
    }
    if (argc > 2)
        clear(&response_cache);
    return 0;
}

/* What the C workloads share. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A missing argument is zero. */
static inline size_t argument(int argc, char **argv, int index)
{
    return index < argc ? strtoull(argv[index], NULL, 10) : 0;
}

static inline long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1;
    return (uint32_t)(*state >> 33);
}

/* Touches the block, and keeps the compiler from removing it. */
static inline void *used(void *block)
{
    if (!block)
        abort();
    *(volatile char *)block = 1;
    return block;
}

/* Stands still until the benchmark has looked at this process and sent a line. */
static inline void pause_for_measurement(void)
{
    printf("paused %d\n", getpid());
    fflush(stdout);
    getchar();
}

#endif

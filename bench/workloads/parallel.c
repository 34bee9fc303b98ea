/* parallel THREADS COUNT KEPT: each thread replaces COUNT blocks of its own, KEPT of them live at a
 * time, and the mean of their times is printed in nanoseconds. */
#include "workload.h"

#include <pthread.h>

enum { MOST_THREADS = 64 };

static size_t count, kept;

static void *replace_blocks(void *seed)
{
    uint64_t state = (uintptr_t)seed, start_ns = now_ns();
    void **blocks = used(calloc(kept, sizeof *blocks));
    *blocks = NULL;
    for (size_t i = 0, place = 0; i < count; i++, place = place + 1 < kept ? place + 1 : 0) {
        free(blocks[place]);
        blocks[place] = used(malloc(16 + next_random(&state) % 512));
    }
    return (void *)(now_ns() - start_ns);
}

int main(int argc, char **argv)
{
    size_t thread_count = argument(argc, argv, 1);
    count = argument(argc, argv, 2);
    kept = argument(argc, argv, 3);
    if (!thread_count || thread_count > MOST_THREADS || !kept)
        return 2;
    pthread_t threads[MOST_THREADS];
    for (size_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, replace_blocks, (void *)i);
    size_t total_ns = 0;
    for (size_t i = 0; i < thread_count; i++) {
        void *taken_ns;
        pthread_join(threads[i], &taken_ns);
        total_ns += (size_t)taken_ns;
    }
    printf("%zu\n", total_ns / thread_count);
}

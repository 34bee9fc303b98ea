/* Has chunks of every kind in a few pages, and traps twice: with one arena, and with two. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 96, STACK_SIZE = 64 << 10 };

static void *volatile kept[2][COUNT + 2];

static void fill(void *volatile *blocks)
{
    static const size_t sizes[] = {24, 24, 24, 200, 200, 200, 56, 1100};
    for (int i = 0; i < COUNT; i++)
        blocks[i] = malloc(sizes[i % 8]);
    blocks[COUNT] = malloc(200 << 10);
    blocks[COUNT + 1] = aligned_alloc(4096, 200 << 10);
    for (int i = 1; i < COUNT; i += 2)
        free(blocks[i]);
    blocks[1] = malloc(2000); /* Sorts the free chunks into bins. */
    free(blocks[4]);
    raise(SIGTRAP);
}

static void *fill_another_arena(void *unused)
{
    fill(kept[1]);
    return unused;
}

int main(void)
{
    fill(kept[0]);
    sbrk(4096);
    for (int i = 0; i < 3; i++)
        kept[0][3] = malloc(100 << 10);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_t thread;
    pthread_create(&thread, &attributes, fill_another_arena, NULL);
    return pthread_join(thread, NULL);
}

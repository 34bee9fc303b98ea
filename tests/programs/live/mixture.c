/* Each function allocates COUNT blocks of one size in its own way, and keeps every second one. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

static void *volatile sink;

#define SITE(name, count, expression)                                                              \
    __attribute__((noinline)) static void *name(void *unused)                                      \
    {                                                                                              \
        for (int i = 0; i < (count); i++) {                                                        \
            void *volatile block = (expression);                                                   \
            if (i % 2)                                                                             \
                free(block);                                                                       \
        }                                                                                          \
        return unused;                                                                             \
    }

SITE(tiny, 40000, malloc(8))
SITE(zeroed, 4000, calloc(10, 20))
SITE(resized, 1000, realloc(sink, 1000))
SITE(aligned, 400, memalign(64, 4096))
SITE(large, 40, malloc(20000))
SITE(rare, 20, malloc(300))
SITE(in_thread, 4000, malloc(100))

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    tiny(sink);
    zeroed(sink);
    resized(sink);
    aligned(sink);
    large(sink);
    rare(sink);
    return pthread_join(thread, NULL);
}

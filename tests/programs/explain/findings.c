/* Plays the scene that its argument names, each for other findings. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 400, MIB = 1 << 20 };

void *cache[THREADS][ROUNDS];
void *volatile last;

/* Threads of different names have different sites. */
static void *fill(void *row)
{
    char name[] = {'w', (char)('0' + (long)row), 0};
    pthread_setname_np(pthread_self(), name);
    for (int i = 0; i < ROUNDS; i++) {
        cache[(long)row][i] = malloc(4000);
        usleep(2000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    if (!strcmp(argv[1], "grow")) {
        pthread_t threads[THREADS];
        for (long i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, fill, (void *)i);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    } else if (!strcmp(argv[1], "map")) {
        /* More than a tenth of the heap, and less than all of it. */
        last = malloc(8 * MIB);
        memset(mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
               2 * MIB);
    } else {
        for (int i = 0; i < 100; i++)
            last = malloc(1000);
    }
    return 0;
}

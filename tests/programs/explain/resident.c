/* resident exit|wait: makes a known amount of each kind of memory resident, and prints the kernel's
 * figure in KiB. With `wait`, it then stays until it is killed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, BLOCK = 4000, BLOCKS = 16384, KEEP_ONE_IN = 8 };

static char globals[6 * MIB];
static void *blocks[BLOCKS];
static pthread_barrier_t barrier;

static void *touch(void *memory, size_t size)
{
    memset(memory, 1, size);
    __asm__ volatile("" : : "r"(memory) : "memory");
    return memory;
}

static void *use_stack(void *unused)
{
    char frame[4 * MIB];
    touch(frame, sizeof frame);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    touch(globals, sizeof globals);
    /* The kernel joins these two into one area. */
    touch(mmap(NULL, 40 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
          20 * MIB);
    touch(malloc(500 * MIB), 10 * MIB);

    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, use_stack, NULL);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = touch(malloc(BLOCK), BLOCK);
    for (int i = 0; i < BLOCKS; i++)
        if (i % KEEP_ONE_IN != KEEP_ONE_IN - 1)
            free(blocks[i]);

    FILE *rollup = fopen("/proc/self/smaps_rollup", "r");
    long kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, rollup);)
        sscanf(line, "Rss: %ld", &kibibytes);
    printf("%ld\n", kibibytes);
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "wait") == 0)
        pause();
    return 0;
}

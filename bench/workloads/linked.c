/* linked BLOCKS SHAPE: exits with a list (0), or a table of nodes that point to random others (1),
 * of 96 bytes each. Prints how long it had run by then, in nanoseconds. */
#include "workload.h"

#include <time.h>

enum { WORDS = 12 };

static void *volatile root;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(int argc, char **argv)
{
    long start_ns = now_ns();
    size_t count = argument(argc, argv, 1);
    void **table = argument(argc, argv, 2) ? calloc(count, sizeof *table) : NULL;
    for (size_t i = 0; i < count; i++) {
        void **node = calloc(WORDS, sizeof *node);
        if (table) {
            table[i] = node;
            node[0] = table[(i * 0x9e3779b97f4a7c15 >> 20) % (i + 1)];
        } else {
            node[0] = root;
        }
        root = table ? table : node;
    }
    printf("%ld\n", now_ns() - start_ns);
    return 0;
}

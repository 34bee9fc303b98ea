/* descent MS: keeps ten blocks of 1 KiB a millisecond, each from a stack of its own. */
#include <stdlib.h>
#include <unistd.h>

enum { DEPTH = 16, BLOCKS_PER_MS = 10 };

void *volatile sink;

__attribute__((noinline)) static void node_create(void)
{
    sink = malloc(1024);
}

/* Each bit of `turns` picks one of two calls. */
__attribute__((noinline)) static void descend(unsigned turns, int depth)
{
    if (depth == 0) {
        node_create();
        sink = NULL;
    } else if (turns & 1) {
        descend(turns >> 1, depth - 1);
        sink = (void *)"left";
    } else {
        descend(turns >> 1, depth - 1);
        __asm__ volatile("");
    }
}

int main(int count, char **words)
{
    unsigned blocks = count > 1 ? strtoul(words[1], NULL, 10) * BLOCKS_PER_MS : 0;
    for (unsigned i = 0; i < blocks; i++) {
        descend(i, DEPTH);
        if (i % BLOCKS_PER_MS == 0)
            usleep(1000);
    }
    return 0;
}

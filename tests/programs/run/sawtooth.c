/* Allocates from three stacks for as many milliseconds as its argument says. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile blocks[3];

int main(int argc, char **argv)
{
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long step = 0; step < steps; step++) {
        for (int i = 0; i < 3; i++)
            free(blocks[i]);
        blocks[0] = malloc(rand() % 1000);
        blocks[1] = malloc(rand() % 10000);
        blocks[2] = malloc(rand() % 100000);
        usleep(900);
    }
    return 0;
}

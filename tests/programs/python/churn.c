/* Allocates from several depths, and never returns to Python. */
#include <stdlib.h>

static void descend(int depth)
{
    void *volatile block = malloc(depth + 1);
    if (depth)
        descend(depth - 1);
    free(block);
}

void churn(void)
{
    for (;;)
        descend(5);
}

/* Loses ten untouched blocks of 256 MiB. Most rounded addresses near the heap then lie in one. */
#include "leaks/scenario.h"

static APART void lose(void)
{
    for (int i = 0; i < 10; i++)
        use(malloc(256 << 20));
}

int main(void)
{
    lose();
    free(use(malloc(1)));
    return 0;
}

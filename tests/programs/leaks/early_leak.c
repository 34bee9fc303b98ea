/* With -DLIBRARY, a constructor that loses a block and leaves its address all over the stack.
 * Without, a program whose frames then lie over those words and never write them. */
#include "leaks/scenario.h"

enum { WORDS = 256 };

#ifdef LIBRARY
__attribute__((constructor)) static void lose_block(void)
{
    void *block = malloc(123), *copies[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        copies[i] = block;
    use(copies);
}
#else
int main(void)
{
    void *unwritten[WORDS];
    exit(use(&unwritten) == NULL);
}
#endif

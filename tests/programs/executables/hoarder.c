/* Fills 64 MiB with blocks, and frees all but the first sixteenth. */
#include <stdlib.h>
#include <string.h>

void *ALLOCATE(size_t size);
void RELEASE(void *block);

enum { BLOCKS = 64 << 10, SIZE = 1024 };

static void *volatile blocks[BLOCKS];

int main(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(ALLOCATE(SIZE), 1, SIZE);
    for (int i = BLOCKS / 16; i < BLOCKS; i++)
        RELEASE(blocks[i]);
    return 0;
}

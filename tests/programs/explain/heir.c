/* A child fills 8 MiB of heap, having inherited a block that nobody touched. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

void *volatile inherited, *volatile own;

int main(void)
{
    inherited = malloc(4 * MIB);
    if (fork() == 0)
        own = memset(malloc(8 * MIB), 1, 8 * MIB);
    else
        wait(NULL);
    return 0;
}

/* Links next to nothing of libc, and has no thread-local variable. */
#include <signal.h>
#include <stdlib.h>

void *volatile kept;

int main(int count, char **words)
{
    kept = malloc(123);
    kept = malloc(45);
    if (words[count - 1] != words[0])
        raise(SIGTERM);
    return 7;
}

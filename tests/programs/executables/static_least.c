/* Links next to nothing of libc, and has no thread-local variable. */
#include <stdlib.h>

void *volatile kept;

int main(void)
{
    kept = malloc(123);
    kept = malloc(45);
    return 7;
}

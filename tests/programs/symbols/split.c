/* gcc splits `parse` after its early return, and then inlines the part back into it. */
#include <stdio.h>
#include <stdlib.h>

void *volatile kept;

void parse(int count)
{
    if (__builtin_expect(count > 100, 1))
        return;
    for (int i = 0; i < count; i++) {
        kept = malloc(3001);
        printf("%d %d\n", i, count);
        printf("%p\n", kept);
        printf("%d\n", count - i);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    void (*volatile call)(int) = parse;
    call(argc);
    return 0;
}

/* Leaks 3 x 100 bytes in plant(), 64 in main() and 7 through strdup(), between mtrace() and
 * muntrace(). With an argument, it then prints its pid and waits for its input to end. */
#include <mcheck.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *volatile kept;

__attribute__((noinline)) void plant(void)
{
    kept = malloc(100); /* plant */
}

int main(int argc, char **argv)
{
#ifdef REBUILT
    __asm__ volatile(".fill 3, 4, 0");
#endif
    void *older = kept = malloc(1);
    kept = malloc(5000); /* outside */
#ifndef NO_WINDOW
    mtrace();
#endif
    free(older);
    for (int i = 0; i < 3; i++)
        plant();
    kept = malloc(8);
    kept = realloc(kept, 64); /* main */
    kept = strdup("quince");
    kept = calloc(10, 90);
    free(kept);
    muntrace();
    if (argc > 1 && strcmp(argv[1], "wait") == 0) {
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        getchar();
    }
    return argc > 2 ? argc : 0;
}

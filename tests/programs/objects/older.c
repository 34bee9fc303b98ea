/* Has 8 MiB of live blocks, 4 MiB of free ones and 2 MiB mapped before anybody attaches. At a line
 * of input it gives an old block a new one, and loses another, to which only a free chunk points.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { COUNT = 3072, SIZE = 4096, MAPPED = 2 << 20 };

void **volatile table;

static void *touch(void *memory, size_t size)
{
    memset(memory, 1, size);
    __asm__ volatile("" : : "r"(memory) : "memory");
    return memory;
}

__attribute__((noinline)) static void change(void)
{
    ((void *volatile *)table[1])[100] = malloc(50000);
    ((void *volatile *)table[4])[100] = malloc(7000);
    free(table[4]);
    table[4] = NULL;
}

__attribute__((noinline)) static void wipe_stack(void)
{
    char below[64 << 10];
    touch(below, sizeof below);
    free(touch(malloc(60000), 1));
}

int main(void)
{
    table = malloc(COUNT * sizeof *table);
    for (int i = 0; i < COUNT; i++)
        table[i] = touch(malloc(SIZE), SIZE);
    for (int i = 0; i < COUNT; i += 3) {
        free(table[i]);
        table[i] = NULL;
    }
    touch(mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MAPPED);
    setvbuf(stdout, NULL, _IOLBF, 0);
    ungetc(0, stdin);
    getchar();
    for (char line[16]; puts("ready") >= 0 && fgets(line, sizeof line, stdin); wipe_stack())
        change();
    return 0;
}

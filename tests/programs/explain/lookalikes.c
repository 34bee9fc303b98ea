/* Functions named like allocators, of which only the last two are. Each has a size of its own. */
#include <stdlib.h>

static void append_realloc(void)
{
    free(realloc(NULL, 1));
}

static int test_malloc(const char *expected)
{
    void *block = malloc(2);
    int passed = !block == !expected;
    free(block);
    return passed;
}

static char *checked_malloc(void)
{
    return malloc(3);
}

static void into_malloc(char **block)
{
    *block = malloc(4);
}

int main(void)
{
    append_realloc();
    int passed = test_malloc("a block");
    char *block = checked_malloc();
    free(block);
    into_malloc(&block);
    free(block);
    return !passed;
}

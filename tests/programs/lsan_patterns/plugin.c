#include <stdlib.h>

static void *volatile sink;

void plugin_leak(void)
{
    sink = malloc(600);
    sink = NULL;
}

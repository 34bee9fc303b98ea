#include <stdlib.h>

void *plugin_make(void)
{
    void *volatile block = malloc(7777);
    return block;
}

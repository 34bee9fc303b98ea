/* With branches.c: has a static function of the same name. */
#include <stdlib.h>

void *volatile twin;

__attribute__((noinline)) static void stock(void)
{
    twin = malloc(70000);
}

void open_annex(void)
{
    stock();
    twin = twin;
}

/* Keeps 100 bytes in each of four variables that lie beside an allocator's, and loses 2.5 GiB, in
 * which most rounded addresses near the heap then lie. With SMALL it loses ten bytes. */
#include "leaks/scenario.h"

#ifndef ALLOCATE
#define ALLOCATE malloc
#endif
void *ALLOCATE(size_t size);

#ifdef SMALL
enum { LOST_SIZE = 1 };
#else
enum { LOST_SIZE = 256 << 20 };
#endif

__attribute__((weak)) void *volatile tenant;
__attribute__((weak)) __thread void *volatile thread_tenant;
static void *volatile je_cache;
static __thread void *volatile tcache;

static APART void keep(void)
{
    tenant = ALLOCATE(100);
    thread_tenant = ALLOCATE(100);
    je_cache = ALLOCATE(100);
    tcache = ALLOCATE(100);
}

static APART void lose(void)
{
    for (int i = 0; i < 10; i++)
        use(ALLOCATE(LOST_SIZE));
}

int main(void)
{
    keep();
    lose();
    return 0;
}

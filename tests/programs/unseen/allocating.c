/* A program or a library that calls ALLOCATE. It also maps memory, and speaks of allocators. */
#include <stdio.h>
#include <sys/mman.h>

void *ALLOCATE(size_t size);

static void *volatile kept;

void *allocate(size_t size)
{
    kept = mmap(NULL, 8 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    puts("<jemalloc>: MALLOC_CONF, mimalloc: mi_malloc, tcmalloc: TCMALLOC_RELEASE_RATE");
    return kept = ALLOCATE(size);
}

int main(void)
{
    return !allocate(1000);
}

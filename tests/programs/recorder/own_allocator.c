/* An allocator that serves blocks from a mapping of its own or, with FORWARD, from the next one. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef FORWARD
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void *malloc(size_t size)
{
    /* Before glibc 2.34 dlsym() allocates, but can do without. */
    static volatile int is_finding;
    if (is_finding)
        return NULL;
    is_finding = 1;
    __typeof__(malloc) *next = NEXT(malloc);
    is_finding = 0;
    return next(size);
}

void free(void *block)
{
    NEXT(free)(block);
}
#else
void *malloc(size_t size)
{
    static char *next;
    if (!next)
        next = mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *block = next;
    next += (size + 15) & -16UL;
    return block;
}

void free(void *block)
{
    (void)block;
}
#endif

/* Built on the other two, so one call passes through several hooks. */
void *calloc(size_t count, size_t size)
{
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    if (block && old) {
        memmove(block, old, size);
        free(old);
    }
    return block;
}

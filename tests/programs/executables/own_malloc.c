/* A program with its own malloc, free, calloc and realloc, which prints their tally as JSON.
 *
 * Its blocks come from an ARRAY, from SBRK or from mmap, ALIGNMENT apart; or, behind a header, from
 * the NEXT allocator or from LIBC's. It loses 1,235 bytes, and holds the rest. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef ALIGNMENT
#define ALIGNMENT 16
#endif

/* The compiler still knows which registers they use. */
#ifndef APART
#define APART __attribute__((noinline))
#endif

enum { ARENA = 4 << 20, LARGEST = 8192, HEADER = 16 };

static volatile long allocations, allocated, live;

#if defined NEXT || defined LIBC
void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier): glibc's name
void __libc_free(void *block);    // NOLINT(bugprone-reserved-identifier): likewise

static void *(*next_malloc)(size_t) = __libc_malloc;
static void (*next_free)(void *) = __libc_free;

static size_t size_of(const void *block)
{
    return *(const size_t *)((const char *)block - HEADER);
}

static void *take(size_t size)
{
    size_t *header = next_malloc(size + HEADER);
    *header = size;
    return (char *)header + HEADER;
}

static void give_back(void *block)
{
    next_free((char *)block - HEADER);
}
#else
static char *start;
static size_t used;
static unsigned short sizes[ARENA / ALIGNMENT];
static unsigned unused[LARGEST / ALIGNMENT + 1]; /* Offsets, plus one. */

static size_t size_of(const void *block)
{
    return sizes[((const char *)block - start) / ALIGNMENT];
}

static void *take(size_t size)
{
#if defined ARRAY
    static _Alignas(16) char arena[ARENA];
    start = arena;
#elif defined SBRK
    start = start ? start : sbrk(ARENA);
#else
    if (!start)
        start = mmap(NULL, ARENA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
    size_t units = (size + ALIGNMENT - 1) / ALIGNMENT, offset = unused[units] - 1;
    if (unused[units]) {
        memcpy(&unused[units], start + offset, sizeof *unused);
    } else {
        /* Or the variable that holds the start would hold a block. */
        offset = used + ALIGNMENT;
        used += units * ALIGNMENT;
    }
    sizes[offset / ALIGNMENT] = size;
    return start + offset;
}

static void give_back(void *block)
{
    unsigned *list = &unused[(size_of(block) + ALIGNMENT - 1) / ALIGNMENT];
    memcpy(block, list, sizeof *list);
    *list = (char *)block - start + 1;
}
#endif

APART void *malloc(size_t size)
{
    allocations++, allocated += (long)size, live += (long)size;
    return take(size);
}

APART void free(void *block)
{
    if (block) {
        live -= (long)size_of(block);
        give_back(block);
    }
}

APART void *calloc(size_t count, size_t size)
{
    void *volatile block = malloc(count * size);
    return memset(block, 0, count * size);
}

APART void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    if (old)
        memcpy(block, old, size_of(old) < size ? size_of(old) : size);
    free(old);
    return block;
}

static void *volatile held[200], *volatile passing;

static __attribute__((noinline)) void churn(void)
{
    unsigned state = 1;
    double sum = 0;
    for (int i = 0; i < 5000; i++) {
        state = state * 1103515245 + 12345;
        unsigned at = (state >> 8) % 200, size = 1 + (state >> 16) % 40, how = state >> 30;
        sum += size * 0.5;
        if (how)
            free(held[at]);
        held[at] = how == 0 ? realloc(held[at], size) : how == 1 ? calloc(size, 2) : malloc(size);
        sum -= size * 0.5;
    }
    if (sum != 0)
        abort();
}

/* One block is held only by a lost one, and one only by a freed one. */
static __attribute__((noinline)) void lose(void)
{
    void *volatile *lost = passing = malloc(1000), *volatile *freed = passing = malloc(64);
    lost[3] = malloc(200);
    freed[3] = malloc(30);
    free((void *)freed);
    passing = strdup("four");
    passing = NULL;
}

int main(void)
{
#ifdef NEXT
    next_malloc = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    next_free = (void (*)(void *))dlsym(RTLD_NEXT, "free");
#endif
    churn();
    lose();
    char text[100];
    int length =
        snprintf(text, sizeof text, "{\"allocations\": %ld, \"allocated\": %ld, \"live\": %ld}\n",
                 allocations, allocated, live);
    return write(STDOUT_FILENO, text, length) != length;
}

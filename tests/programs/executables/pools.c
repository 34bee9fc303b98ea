/* Allocators for --allocator to name. A scenario prints its own tally as JSON.
 * With LIBRARY it is a plugin. */
#include "apart.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

enum { SLOT = 256, SLOTS = 4096, THREADS = 3 };

static _Atomic long allocations, allocated, live;

static void *made(void *block, long size)
{
    CHECK(block);
    allocations++;
    allocated += size;
    live += size;
    return block;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *next_slot;
static void **unused;
static jmp_buf too_large;

#ifdef LIBRARY
#define pool_get plugin_get
#define pool_put plugin_put
#endif

APART void *pool_get(size_t size)
{
    if (size > SLOT)
        longjmp(too_large, 1);
    pthread_mutex_lock(&lock);
    if (!next_slot)
        next_slot = malloc((size_t)SLOT * SLOTS);
    void *block = unused ? (void *)unused : (next_slot += SLOT) - SLOT;
    unused = unused ? *unused : NULL;
    pthread_mutex_unlock(&lock);
    return block;
}

APART void pool_put(void *block)
{
    if (!block)
        return;
    pthread_mutex_lock(&lock);
    *(void **)block = unused;
    unused = block;
    pthread_mutex_unlock(&lock);
}

#ifdef LIBRARY
static void *volatile kept;

__attribute__((constructor)) static void start_plugin(void)
{
    pool_put(made(pool_get(30), 30));
    kept = pool_get(70);
}
#else
APART void *pool_zeroed(unsigned count, unsigned size)
{
    return memset(pool_get((size_t)count * size), 0, (size_t)count * size);
}

APART void *pool_resize(void *old, size_t size)
{
    if (size == SLOT + 1)
        return NULL;
    void *block = size ? pool_get(size) : NULL;
    pool_put(old);
    return block;
}

static APART void *churn(void *seed)
{
    struct {
        void *block;
        volatile long size;
    } held[100] = {0};
    unsigned state = (unsigned)(size_t)seed;
    for (int i = 0; i < 5000; i++) {
        int at = rand_r(&state) % 100, size = 1 + rand_r(&state) % 80, how = rand_r(&state) % 6;
        if (how == 0) {
            CHECK(!pool_resize(held[at].block, SLOT + 1));
            continue;
        }
        live -= held[at].size;
        if (how == 1 || how == 2) {
            size = how == 1 ? size : 0;
            held[at].block = pool_resize(held[at].block, size);
        } else {
            pool_put(held[at].block);
            held[at].block = how == 3 ? pool_zeroed(3, size) : pool_get(size);
            size *= how == 3 ? 3 : 1;
        }
        held[at].size = size;
        if (size)
            made(held[at].block, size);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t each[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&each[i], NULL, churn, (void *)(i + 1));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(each[i], NULL);
}

static APART void jumps(void)
{
    static void *block;
    block = made(pool_get(10), 10);
    if (!setjmp(too_large))
        pool_resize(block, 1000);
    made(pool_get(20), 20);
}

struct arena {
    char *next, bytes[1000];
    long drops;
};

APART void *arena_take(struct arena *arena, size_t size)
{
    arena->next = (arena->next ? arena->next : arena->bytes) + size;
    return arena->next - size;
}

APART void *arena_node(struct arena *arena)
{
    return memset(arena_take(arena, 24), 0, 24);
}

APART void arena_reset(struct arena *arena)
{
    arena->next = arena->bytes;
}

static struct arena first, second;

APART void arena_drop(void *block)
{
    ((char *)block < first.bytes + sizeof first.bytes ? &first : &second)->drops++;
}

static APART void arenas(void)
{
    made(arena_take(&first, 3), 3);
    made(arena_node(&first), 24);
    made(arena_take(&second, 100), 100);
    arena_drop(made(arena_take(&second, 7), 7));
    arena_reset(&first);
    live -= 7 + 3 + 24;
    made(arena_node(&second), 24);
}

struct wide {
    long words[100];
};

APART void *awkward_get(double scale, long a, long b, long c, long d, long e, long f, long g,
                        long h, float half, int size, ...)
{
    va_list rest;
    va_start(rest, size);
    CHECK(scale == 2.5 && half == 0.5 && a + b + c + d + e + f + g + h == 36);
    CHECK(va_arg(rest, double) == 1.25 && va_arg(rest, long) == 77);
    va_end(rest);
    return arena_take(&first, size);
}

APART long double awkward_put(void *block, long double number)
{
    first.drops += block != NULL;
    return number * 2;
}

APART void *wide_get(size_t size, struct wide wide)
{
    for (int i = 0; i < 100; i++)
        CHECK(wide.words[i] == i);
    return arena_take(&first, size);
}

APART struct wide wide_put(void *block)
{
    return (struct wide){{[99] = block != NULL}};
}

static APART void awkward(void)
{
    /* The caller leaves the upper half of the size as it is. */
    static volatile long dirty = 0x7654321000000000 + 40;
    void *(*volatile get)(double, long, long, long, long, long, long, long, long, float, long,
                          ...) = (void *)awkward_get;
    made(get(2.5, 1, 2, 3, 4, 5, 6, 7, 8, 0.5F, dirty, 1.25, 77L), 40);
    CHECK(awkward_put(made(get(2.5, 1, 2, 3, 4, 5, 6, 7, 8, 0.5F, 9, 1.25, 77L), 9), 4) == 8);
    live -= 9;
}

static APART void wide(void)
{
    struct wide wide;
    for (int i = 0; i < 100; i++)
        wide.words[i] = i;
    made(wide_get(50, wide), 50);
    CHECK(wide_put(made(wide_get(5, wide), 5)).words[99] == 1);
    live -= 5;
}

/* Nothing can be read above its first frame. */
static void coroutine(void)
{
    enum { SIZE = 64 << 10 };
    static ucontext_t outer, inner;
    char *stack =
        mmap(NULL, 2UL * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + SIZE, SIZE, PROT_NONE);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, arenas, 0);
    swapcontext(&outer, &inner);
}

static void plugin(void)
{
    CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW));
    allocations += 2;
    allocated += 100;
    live += 70;
}

static inline __attribute__((always_inline)) void *merged_get(size_t size)
{
    return arena_take(&second, size + 1);
}

__attribute__((noinline)) void ignore(void *block)
{
    (void)block;
}

static void merged(void)
{
    static void *(*volatile apart)(size_t) = merged_get;
    made(apart(8), 8);
    ignore(made(merged_get(9), 9));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {{"threads", threads}, {"jumps", jumps},         {"arenas", arenas},
                     {"awkward", awkward}, {"wide", wide},           {"plugin", plugin},
                     {"merged", merged},   {"coroutine", coroutine}, {0}};
    for (int i = 1; i < argc; i++)
        for (int k = 0; scenarios[k].name; k++)
            if (strcmp(argv[i], scenarios[k].name) == 0)
                scenarios[k].play();
    printf("{\"allocations\": %ld, \"allocated\": %ld, \"live\": %ld}\n", allocations, allocated,
           live);
    return 0;
}
#endif

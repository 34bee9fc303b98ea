/* churn SEED [TWIST...]: threads allocate and free at random. It then prints its pid and the number
 * of its blocks, and waits for its input to end. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, SLOTS = 3000, STEPS = 8000, PAGE = 4096, LARGE = 256 << 10 };

static void *_Atomic slots[SLOTS];
static atomic_int live;
static pthread_barrier_t barrier;
static char **twists;
static unsigned seed;

/* It puts libc's variables far from the thread pointer, behind a block like an empty cache. */
static __thread struct {
    char filler[20000];
    void *volatile zeros;
} storage;

static bool has(const char *twist)
{
    for (char **each = twists; *each; each++)
        if (strcmp(*each, twist) == 0)
            return true;
    return false;
}

static void *sign(void *block)
{
    volatile uint64_t *words = block;
    words[0] = ~(uintptr_t)block;
    words[1] = malloc_usable_size(block);
    live++;
    return block;
}

static void *forget(void *block)
{
    if (block) {
        *(volatile uint64_t *)block = 0;
        live--;
    }
    return block;
}

static size_t random_size(unsigned *state)
{
    int kind = rand_r(state) % 100;
    return 1 + rand_r(state) % (kind < 60 ? 120 : kind < 90 ? 1100 : kind < 99 ? 9000 : 2 * LARGE);
}

static void churn(unsigned *state, int steps)
{
    while (steps-- > 0) {
        void *_Atomic *slot = &slots[rand_r(state) % SLOTS];
        void *block = forget(atomic_exchange(slot, NULL));
        int kind = rand_r(state) % 10;
        if (kind > 1) {
            free(block);
            block = NULL;
        }
        size_t size = random_size(state);
        if (kind < 6)
            block = sign(realloc(block, size));
        else if (kind == 6)
            block = sign(memalign(32 << rand_r(state) % (size > LARGE ? 14 : 5), size));
        free(forget(atomic_exchange(slot, block)));
    }
}

/* More than a cache takes, so that the rest goes to fast bins. */
static void fill_lists(void)
{
    void *blocks[100];
    for (int i = 0; i < 100; i++)
        blocks[i] = sign(malloc(24 + i % 2 * 48));
    for (int i = 0; i < 100; i++)
        free(forget(blocks[i]));
}

static void *work(void *argument)
{
    unsigned index = (uintptr_t)argument, state = seed * 100 + index;
    storage.zeros = calloc(1, 640);
    if (index) /* The first leaves its cache empty. */
        churn(&state, STEPS);
    for (int i = 0; index == 1 && has("heaps") && i < 1500; i++)
        sign(malloc(100000 + i));
    if (index)
        fill_lists();
    pthread_barrier_wait(&barrier);
    if (index == THREADS - 1)
        return NULL;
    for (;;)
        pause();
}

static void write_lookalike(volatile uint64_t *page, size_t size)
{
    page[0] = 0;
    page[1] = size | 2;
}

static void add_mapped_oddities(void)
{
    char *split = sign(malloc(8 * LARGE));
    madvise(split + LARGE - (uintptr_t)split % PAGE, LARGE, MADV_DONTFORK);
    write_lookalike((uint64_t *)(split + 4 * LARGE - (uintptr_t)split % PAGE), 2 * PAGE);
    char *own = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    write_lookalike((uint64_t *)own, 3 * PAGE);
    sign(realloc(memalign(1 << 16, 8 * LARGE), 40 * LARGE));
    sign(realloc(memalign(256, 8 * LARGE), 20 * LARGE));
    /* Each resizing puts glibc 2.43's count of mapped bytes further out. */
    void *resized = malloc(4 * LARGE);
    for (int i = 0; i < 1000; i++)
        resized = realloc(resized, 4 * LARGE + i % 2 * PAGE);
    sign(resized);
}

int main(int count, char **words)
{
    unsigned state = seed = count > 1 ? atoi(words[1]) : 0;
    twists = words + 1;
    mallopt(M_MMAP_THRESHOLD, LARGE);
    for (int round = 0; round < 6; round++) {
        churn(&state, STEPS / 6);
        char *foreign = has("sbrk") ? sbrk(1000 + 3001 * round) : MAP_FAILED;
        if (foreign != MAP_FAILED)
            memset(foreign, 0x21, 1000 + 3001 * round);
        if (has("blocked") && round == 2 &&
            mmap((void *)(((uintptr_t)sbrk(0) + 2 * PAGE) & -PAGE), PAGE, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            abort();
        for (int i = 0; i < 20; i++)
            sign(malloc(100000));
    }
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    pthread_barrier_wait(&barrier);
    pthread_join(threads[THREADS - 1], NULL);
    if (has("mapped"))
        add_mapped_oddities();
    if (has("fork") && fork())
        return wait(NULL) < 0;
    fill_lists();
    if (has("overflow")) {
        /* Old headers in the victim would pass for chunks. */
        char *culprit = sign(malloc(90000)), *victim;
        while ((victim = sign(calloc(1, 90000))) != culprit + malloc_usable_size(culprit) + 8)
            culprit = victim;
        memset(culprit + malloc_usable_size(culprit), 'x', 8);
        __asm__ volatile("" ::: "memory");
    }
    if (has("loop")) {
        void *volatile *block = malloc(24);
        free((void *)block);
        __asm__ volatile("" : "+r"(block));
        *block = (void *)block;
    }
    char line[64];
    if (write(1, line, snprintf(line, sizeof line, "%d %d\n", getpid(), live)) < 0 ||
        read(0, line, 1) < 0)
        return 1;
    _exit(0);
}

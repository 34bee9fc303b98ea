/* random_graph SEED: builds a random graph of blocks and exits with it. Each block comes from a
 * function of its own, `make_N`. It prints "block N SIZE", "FROM -> N" for each pointer into a
 * block, "FROM ~> N" for each that is tagged or unaligned, and nothing for the decoys: pointers
 * past an end, in freed memory, or in what a block held before it was recycled. */
#include "leaks/scenario.h"

#include <stdint.h>
#include <sys/mman.h>

enum { MOST_BLOCKS = 24, SLOTS = 4, WAYS = 6, LARGE = 9 << 20, MAPPING = 1 << 16 };

/* Only calloc promises zeros, and most words are never written. */
static inline __attribute__((always_inline)) void *allocate(size_t size, size_t way)
{
    void *block = NULL;
    switch (way) {
    case 0:
        return calloc(1, size);
    case 1:
        return realloc(use(malloc(1 + size / 3)), size);
    case 2:
        return realloc(use(malloc(size + 8)), size);
    case 3:
        return posix_memalign(&block, 32, size) == 0 ? block : NULL;
    default:
        return malloc(size);
    }
}

#define MAKER(n)                                                                                   \
    static APART void *make_##n(size_t size, size_t way)                                           \
    {                                                                                              \
        __asm__ volatile("" : : "r"(n)); /* Or the compiler would merge them. */                   \
        return use(allocate(size, way));                                                           \
    }
#define FUNCTION(n) make_##n,
#define NAME(n) #n,
#define SIX(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5)
#define EACH(X) SIX(X, 1) SIX(X, 2) SIX(X, 3) SIX(X, 4)
EACH(MAKER)
static void *(*const makers[MOST_BLOCKS])(size_t, size_t) = {EACH(FUNCTION)};
static const char *const names[MOST_BLOCKS] = {EACH(NAME)};

void *first_global[SLOTS], *second_global[SLOTS];
__thread void *per_thread[SLOTS];

static unsigned seed;
static size_t block_count, sizes[MOST_BLOCKS];
static volatile uintptr_t hidden[MOST_BLOCKS]; /* Inverted, so that they are no pointers. */

static size_t random_below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

/* Each of a few words, which are spread over the whole, may get a pointer or a decoy. */
static void scatter_pointers(const char *name, void *memory, size_t size, size_t percent)
{
    size_t words = size / sizeof(uintptr_t), slots = words < SLOTS ? words : SLOTS;
    for (size_t slot = 0; slot < slots; slot++) {
        volatile uintptr_t *word = (uintptr_t *)memory + (slot + 1) * words / slots - 1;
        size_t target = random_below(block_count);
        if (random_below(100) < percent) {
            *word = ~hidden[target] + (random_below(2) ? random_below(sizes[target]) : 0);
            printf("%s -> %s\n", name, names[target]);
        } else if (random_below(10) == 0) {
            *word = ~hidden[target] | (1 + random_below(UINT16_MAX)) << 48;
            printf("%s ~> %s\n", name, names[target]);
        } else if (random_below(4) == 0 && sizes[target] % sizeof *word) {
            /* With other sizes, an allocator without headers may start a block there. */
            *word = ~hidden[target] + sizes[target];
        }
    }
}

/* Frees blocks that the allocator may use for one of this size, full of pointers to the `known`
 * first blocks. Freeing several also makes it link them. */
static void leave_to_recycle(size_t size, size_t known)
{
    enum { FREED = 3, MOST_WORDS = 1024 };
    volatile uintptr_t *freed[FREED];
    for (size_t i = 0; i < FREED; i++) {
        size_t room = i ? size : size + random_below(200), words = room / sizeof(uintptr_t);
        freed[i] = use(malloc(room));
        for (size_t word = 0; known && word < words; word += 1 + words / MOST_WORDS)
            freed[i][word] = ~hidden[random_below(known)];
    }
    for (size_t i = 0; i < FREED; i++)
        free((void *)freed[i]);
}

static void leave_decoys(void)
{
    uintptr_t *freed = use(malloc(200));
    freed[10] = ~hidden[random_below(block_count)];
    free(use(freed));
}

static void leave_unaligned_pointer(void)
{
    size_t target = random_below(block_count);
    uintptr_t address = ~hidden[target];
    static char unaligned[2 * sizeof address] __attribute__((aligned(sizeof address)));
    memcpy(unaligned + 1 + random_below(sizeof address - 1), &address, sizeof address);
    use(unaligned);
    printf("first_global ~> %s\n", names[target]);
}

static APART void build(void **stack)
{
    block_count = 1 + random_below(MOST_BLOCKS);
    for (size_t i = 0; i < block_count; i++) {
        sizes[i] = 9 + random_below(random_below(12) ? 200 : LARGE);
        leave_to_recycle(sizes[i], i);
        hidden[i] = ~(uintptr_t)makers[i](sizes[i], random_below(WAYS));
        printf("block %s %zu\n", names[i], sizes[i]);
    }
    size_t percent = 15 + random_below(40);
    for (size_t i = 0; i < block_count; i++)
        scatter_pointers(names[i], (void *)~hidden[i], sizes[i], percent);
    void *mapping = mmap(NULL, MAPPING, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    scatter_pointers("first_global", first_global, sizeof first_global, 15);
    scatter_pointers("second_global", second_global, sizeof second_global, 15);
    scatter_pointers("thread_local", per_thread, sizeof per_thread, 15);
    scatter_pointers("stack", stack, SLOTS * sizeof *stack, 15);
    scatter_pointers("mapping", mapping, MAPPING, 15);
    leave_unaligned_pointer();
    leave_decoys();
}

int main(int argc, char **argv)
{
    void *stack[SLOTS] = {0};
    seed = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    build(use(stack));
    exit(use(stack) == NULL);
}
